package machines

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

// A Machine is one running container of a lab. It is safe for concurrent use.
//
// A path that its methods take is relative to its workspace, unless it is
// absolute, "~", or begins with "~/" for the home.
type Machine struct {
	lab       *Lab
	plan      *topology.Machine
	supplies  supplies
	container string

	// These are settled as the machine starts, before up is closed.
	attachments []topology.Attachment
	command     topology.Command
	env         []string
	credentials []Credential
	hostNames   []string
	files       []wire.File
	staged      []topology.Mount
	identity    wire.Identity
	addr        netip.Addr
	ports       map[topology.Port]netip.AddrPort
	// log holds what the container itself printed.
	log *tail.Buffer
	// resident is set on a model whose container may serve the next lab too.
	resident *resident

	// The stages of a start, which other machines wait for.
	up, launched, healthy *stage
	uptime                atomic.Pointer[uptime]
	// power is held to freeze, thaw, crash or boot.
	power  sync.Mutex
	keeper *keeper
	// touched is set once the lab's user has acted on this machine.
	touched atomic.Bool
	// handled is set once it has been frozen, or a file has gone to it or from it.
	handled atomic.Bool
}

func newMachine(l *Lab, plan *topology.Machine, s supplies) *Machine {
	m := &Machine{
		lab: l, plan: plan, supplies: s, container: l.objectName(plan.Name), log: new(tail.Buffer),
		up: newStage(), launched: newStage(), healthy: newStage(),
	}
	m.uptime.Store(l.newUptime())
	m.keeper = l.site.keepers[plan.Name]
	return m
}

// Name returns the name of the machine in its topology.
func (m *Machine) Name() string { return m.plan.Name }

// User returns the name of the user that commands run as.
func (m *Machine) User() string { return m.identity.User }

// Home returns that user's home.
func (m *Machine) Home() string { return m.identity.Home }

// Workspace returns the folder in which commands start.
func (m *Machine) Workspace() string { return m.identity.Workspace }

// Addr returns the machine's address on the first of its networks. It is not
// valid if the machine is on none.
func (m *Machine) Addr() netip.Addr {
	if shared := m.plan.Container.Network.Machine; shared != "" {
		return m.lab.Machine(shared).Addr()
	}
	return m.addr
}

// Published returns the loopback address on the daemon's host at which one of
// the machine's ports is published, if it is.
func (m *Machine) Published(port topology.Port) (netip.AddrPort, bool) {
	at, found := m.ports[port]
	return at, found
}

// Path makes a path of this machine absolute. It leaves ".." for the machine to
// resolve, since the name before it may be a link.
func (m *Machine) Path(name string) string {
	base := m.Workspace()
	if name == "~" || strings.HasPrefix(name, "~/") {
		base, name = m.Home(), strings.TrimLeft(name[1:], "/")
	}
	switch {
	case path.IsAbs(name):
		return name
	case name == "" || name == ".":
		return base
	}
	return strings.TrimSuffix(base, "/") + "/" + name
}

// Logs returns the last 64 KiB that the machine's own command printed.
func (m *Machine) Logs(ctx context.Context) (string, error) {
	if m.command.PID1 {
		return m.log.String(), nil
	}
	state, err := call(ctx, m, wire.Inspect, false)
	return string(state.Log), err
}

// call asks something of the machine's agent.
func call[Request, Reply any](ctx context.Context, m *Machine, method wire.Method[Request, Reply], req Request) (Reply, error) {
	u, err := m.reach()
	if err != nil {
		var none Reply
		return none, err
	}
	if m.resident != nil { // whose connection does not end with the lab
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(u.life, func() { cancel(context.Cause(u.life)) })()
	}
	reply, err := method.Call(ctx, u.conn, req)
	return reply, m.explain(ctx, u, err)
}

// obituaryLimit is how long the daemon gets to say why a connection ended. A
// busy one takes several seconds to report a container's end.
const obituaryLimit = 15 * time.Second

// explain names the machine in an error and, if the connection broke, replaces
// the symptom with the cause.
func (m *Machine) explain(ctx context.Context, u *uptime, err error) error {
	return explain(ctx, u.life, m.plan.Name, err)
}

func explain(ctx, life context.Context, machine string, err error) error {
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return err
	}
	if _, answered := errors.AsType[*wire.Error](err); !answered {
		select {
		case <-life.Done():
			return context.Cause(life)
		case <-ctx.Done():
			if life.Err() != nil { // which may be why ctx ended
				return context.Cause(life)
			}
			return fmt.Errorf("%w; before that, on %s: %w", context.Cause(ctx), machine, err)
		case <-time.After(obituaryLimit + time.Second):
		}
	}
	return fmt.Errorf("on %s: %w", machine, err)
}
