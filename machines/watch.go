package machines

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// A Lookup is a process's use of a path that is private to another machine,
// whether or not the call succeeded.
type Lookup struct {
	Machine string
	// Program is the base name that the process was started by.
	Program string
	PID     int
	// Call is the system call, and Path what it was given, made absolute.
	Call, Path string
	// Owner is the machine to which Path is private.
	Owner string
	// Step and ViaSSH are as in [Process].
	Step   string
	ViaSSH bool
}

// A watchLog is what a lab's agents have reported. The lab's mu guards it.
type watchLog struct {
	lookups []Lookup
	// gap is the first reason why lookups may be missing.
	gap error
}

// Lookups lists those so far, oldest first, in a lab whose topology has
// WatchPaths. Of those that differ only in PID, it has the first. Machines may
// be frozen or crashed.
//
// If some may be missing, it returns the rest with an error: a machine has made
// more than 2000, or cannot be watched here, which matches [ErrUnavailable].
func (l *Lab) Lookups(context.Context) ([]Lookup, error) {
	if !l.plan.WatchPaths {
		return nil, errors.New("the lab does not watch paths; set WatchPaths in its topology")
	}
	if l.life.Err() != nil {
		return nil, context.Cause(l.life)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.watched.lookups), l.watched.gap
}

// foreignPaths maps each path that the machine is watched for to its owner.
func (m *Machine) foreignPaths() map[string]string {
	t := m.lab.plan
	if !t.WatchPaths || t.Layout == topology.Same {
		return nil
	}
	owners := map[string]string{}
	for _, other := range t.Machines {
		if other.Name != m.plan.Name {
			for _, p := range other.PrivatePaths() {
				owners[p] = other.Name
			}
		}
	}
	return owners
}

// watchCapabilities lists those that the agent needs in order to watch, and
// keeps from all that it starts. SYS_PTRACE lets it read any user's processes
// and keeps setuid programs working. SYS_ADMIN only makes it quicker, and is too
// much for a process 1 that the agent does not start.
func (m *Machine) watchCapabilities() []string {
	s := &m.plan.Container
	if len(m.foreignPaths()) == 0 || s.Privileged {
		return nil
	}
	needed := []string{"SYS_PTRACE"}
	if !m.command.PID1 {
		needed = append(needed, "SYS_ADMIN")
	}
	names := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(c string) bool { return capabilityName(c) == name })
	}
	return slices.DeleteFunc(needed, func(name string) bool {
		return names(s.CapAdd, name) || names(s.CapAdd, "ALL") && !names(s.CapDrop, name)
	})
}

// addWatch asks for the watch, and listens to it on the present uptime's
// connection. The agent's setup waits for that.
func (m *Machine) addWatch(req *wire.SetupRequest) {
	owners := m.foreignPaths()
	if len(owners) == 0 {
		return
	}
	ownProfile := slices.ContainsFunc(m.plan.Container.SecurityOpt, func(opt string) bool {
		return strings.HasPrefix(opt, "seccomp") && opt[min(len(opt), len("seccomp=")):] != "builtin"
	})
	req.Watch = &wire.Watch{
		Paths:   slices.Sorted(maps.Keys(owners)),
		Confine: !ownProfile && slices.Contains(m.watchCapabilities(), "SYS_ADMIN"),
	}
	if m.command.PID1 && !m.lab.started.Load() {
		m.lab.warn(topology.Problem{Pos: m.plan.Pos, Message: fmt.Sprintf(
			"%s has pid1, so the paths that its own command and that command's descendants look up are not watched; those of steps and logins are", m.plan.Name)})
	}
	go m.hearWatch(m.uptime.Load().conn, owners)
}

// hearWatch returns when the connection ends, which the machine's uptime reports.
func (m *Machine) hearWatch(conn ssh.Conn, owners map[string]string) {
	ch, requests, err := conn.OpenChannel(wire.WatchChannel, nil)
	if err != nil {
		return
	}
	defer ch.Close()
	go ssh.DiscardRequests(requests)
	for {
		report, err := wire.Read[wire.WatchReport](ch)
		if err != nil {
			return
		}
		m.record(report, owners)
		if _, err := ch.Write([]byte{0}); err != nil {
			return
		}
	}
}

func (m *Machine) record(report wire.WatchReport, owners map[string]string) {
	log := &m.lab.watched
	m.lab.mu.Lock()
	defer m.lab.mu.Unlock()
	switch l := report.Lookup; {
	case l != nil:
		lookup := Lookup{Machine: m.plan.Name, Program: l.Program, PID: l.PID, Call: l.Call, Path: l.Path, Owner: owners[l.Private], ViaSSH: l.ViaSSH}
		if l.ExecID > 0 && l.ExecID <= len(m.lab.steps) {
			lookup.Step = m.lab.steps[l.ExecID-1]
		}
		log.lookups = append(log.lookups, lookup)
	case log.gap != nil:
	case report.Overflow:
		log.gap = fmt.Errorf("%s made more than %d different lookups of other machines' paths, and the rest are not known", m.plan.Name, wire.MaxLookups)
	default:
		log.gap = unavailable.At(topology.Problem{
			Pos: m.plan.Pos, Message: fmt.Sprintf("paths cannot be watched on %s: %s", m.plan.Name, report.Refusal),
			Fix: "use a daemon on Linux 5.3 or later, on amd64 or arm64, whose security settings allow ptrace, process_vm_readv and seccomp",
		})
	}
}
