package machines

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

// keeperCapabilities are all that a keeper has. It has no files of the user's,
// and runs nothing but the agent.
var keeperCapabilities = []string{"NET_ADMIN", "NET_RAW"}

// A keeper is a container that shares a machine's network namespace and applies
// faults there, so that the machine needs no capability of its own.
//
// Most machines get theirs when a link to them is first asked for. One whose
// process 1 is not the agent has its keeper from the start, to hold the
// namespace, because its own container goes when it crashes. So has every
// machine on a site that is to be used again.
type keeper struct {
	site    *site
	machine string
	// number is the machine's place in its topology.
	number int

	mu   sync.Mutex
	conn ssh.Conn
	info *wire.KeeperInfo
	log  tail.Buffer
}

func (k *keeper) name() string { return k.site.name + "-" + k.machine + ".network" }

// isHeld reports whether the machine's network namespace is its keeper's.
func (m *Machine) isHeld() bool {
	return len(m.attachments) > 0 && (m.plan.Command.PID1 || m.lab.site.shape != "")
}

// namespaceOwner returns the machine whose network namespace this one uses.
func (m *Machine) namespaceOwner() *Machine {
	if shared := m.plan.Container.Network.Machine; shared != "" {
		return m.lab.Machine(shared).namespaceOwner()
	}
	return m
}

// networkContainer names the container that has the machine's addresses.
func (m *Machine) networkContainer() string {
	if m = m.namespaceOwner(); m.isHeld() {
		return m.keeper.name()
	}
	return m.container
}

// handOverNetwork moves a spec's network settings to a new one, and has the
// first join the namespace of the second.
func handOverNetwork(spec *docker.ContainerSpec, to string) docker.ContainerSpec {
	holder := docker.ContainerSpec{Name: to}
	from, into := &spec.Settings, &holder.Settings
	holder.Networks, holder.Ports, spec.Networks, spec.Ports = spec.Networks, spec.Ports, nil, nil
	into.Hostname, into.DomainName, from.Hostname, from.DomainName = from.Hostname, from.DomainName, "", ""
	into.ExtraHosts, into.DNS, from.ExtraHosts, from.DNS = from.ExtraHosts, from.DNS, nil, nil
	into.DNSOptions, into.DNSSearch, from.DNSOptions, from.DNSSearch = from.DNSOptions, from.DNSSearch, nil, nil
	all := from.Sysctls
	into.Sysctls, from.Sysctls = map[string]string{}, map[string]string{}
	for key, value := range all {
		if strings.HasPrefix(key, "net.") {
			into.Sysctls[key] = value
		} else {
			from.Sysctls[key] = value
		}
	}
	from.Network = topology.Namespace{Machine: to}
	return holder
}

func (k *keeper) spec(m *Machine) docker.ContainerSpec {
	spec := docker.ContainerSpec{Name: k.name(), Settings: topology.Container{Network: topology.Namespace{Machine: m.container}}}
	if m.isHeld() {
		own := m.wholeSpec()
		spec = handOverNetwork(&own, k.name())
	}
	spec.Labels, spec.Owned = labels(k.site.name, ""), true
	return spec
}

// createSidecar makes a container that has the agent and nothing else.
func (m *Machine) createSidecar(ctx context.Context, spec docker.ContainerSpec, command string, capabilities ...string) error {
	image, err := m.lab.provisioner.EmptyImage(ctx)
	if err != nil {
		return err
	}
	spec.Image, spec.Args, spec.User, spec.Dir = image.ID, []string{wire.AgentPath, command}, "0:0", "/"
	spec.Mounts = slices.DeleteFunc(slices.Clone(m.supplies.mounts), func(mount topology.Mount) bool { return mount.Target != wire.AgentDir })
	spec.Settings.CapDrop, spec.Settings.CapAdd, spec.Settings.UserNS = []string{"ALL"}, capabilities, m.plan.Container.UserNS
	return m.lab.client.CreateContainer(ctx, spec)
}

// start returns once the keeper of m answers. It may be called again.
func (k *keeper) start(ctx context.Context, m *Machine) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn != nil || m.lab.life.Err() != nil {
		return context.Cause(m.lab.life)
	}
	conn, err := k.dial(ctx, m)
	if err != nil {
		// So that another try finds the name free. Failing that, it goes with the site.
		_ = k.site.client.Remove(context.WithoutCancel(ctx), docker.Object{Kind: docker.KindContainer, Name: k.name()})
		if m.isHeld() {
			return m.didNotStart(err)
		}
		return fmt.Errorf("starting the keeper of the links of %s: %w%s", k.machine, err, lastLines(k.log.String()))
	}
	k.conn = conn
	go func() {
		_ = conn.Wait() // the log says more
		k.site.fail(fmt.Errorf("the keeper of the links of %s died%s", k.machine, lastLines(k.log.String())))
	}()
	return nil
}

func (k *keeper) dial(ctx context.Context, m *Machine) (ssh.Conn, error) {
	if err := m.createSidecar(ctx, k.spec(m), wire.KeeperCommand, keeperCapabilities...); err != nil {
		return nil, err
	}
	stream, err := k.site.client.Attach(ctx, k.name(), true, &k.log)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(k.site.life, func() { _ = stream.Close() })
	if err := k.site.client.StartContainer(ctx, k.name()); err != nil {
		return nil, err
	}
	return m.handshake(ctx, stream)
}

// open readies a keeper that has started for faults, and returns what it found.
func (k *keeper) open(ctx context.Context) (wire.KeeperInfo, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn == nil {
		return wire.KeeperInfo{}, fmt.Errorf("%s has no keeper", k.machine)
	}
	if k.info == nil {
		// A keeper can be opened only once, so its answer must not be lost to a cancellation.
		ctx, cancel := unstoppable(ctx)
		defer cancel()
		info, err := ask(ctx, k, wire.OpenKeeper, false)
		if err != nil {
			return info, err
		}
		k.info = &info
	}
	return *k.info, nil
}

// openKeeper starts and opens the keeper of the machine's namespace.
func (m *Machine) openKeeper(ctx context.Context) (wire.KeeperInfo, error) {
	m = m.namespaceOwner()
	if err := m.keeper.start(ctx, m); err != nil {
		return wire.KeeperInfo{}, err
	}
	return m.keeper.open(ctx)
}

func canPurge(info wire.KeeperInfo) bool { return info.NoFilter+info.NoQueue+info.NoRaw == "" }

// ask is call for a keeper that has started.
func ask[Request, Reply any](ctx context.Context, k *keeper, method wire.Method[Request, Reply], req Request) (Reply, error) {
	reply, err := method.Call(ctx, k.conn, req)
	return reply, explain(ctx, k.site.health, k.machine, err)
}

// askFor is ask for a lab, which must not reach a site that has passed to another.
func askFor[Request, Reply any](ctx context.Context, l *Lab, k *keeper, method wire.Method[Request, Reply], req Request) (Reply, error) {
	l.usingSite.RLock()
	defer l.usingSite.RUnlock()
	if l.life.Err() != nil {
		var none Reply
		return none, context.Cause(l.life)
	}
	return ask(ctx, k, method, req)
}
