package machines

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// A Process is one that is alive on a machine.
type Process struct {
	Machine string
	PID     int
	User    string
	// Names holds the base name that it was started by. If it has renamed
	// itself, that cannot be told from the new name, and there are two.
	Names []string
	Args  []string
	// Caused is true if a command is why it exists, and false for the machine's
	// own command and its descendants.
	Caused bool
	// Step is the label of that command, where that is known. The command may
	// have run on another machine, in which case ViaSSH is set.
	Step   string
	ViaSSH bool
}

// Processes lists the machine's live processes.
func (m *Machine) Processes(ctx context.Context) ([]Process, error) {
	listed, err := call(ctx, m, wire.ListProcesses, false)
	return m.describe(listed), err
}

// Kill sends KILL to every process with the name, and returns them once they
// are gone.
func (m *Machine) Kill(ctx context.Context, name string) ([]Process, error) {
	if name == "" {
		return nil, errors.New("killing a process takes its name")
	}
	m.touched.Store(true)
	killed, err := call(ctx, m, wire.KillProcesses, wire.Selection{Name: name})
	return m.describe(killed), err
}

func (m *Machine) describe(listed []wire.Process) []Process {
	m.lab.mu.Lock()
	defer m.lab.mu.Unlock()
	var processes []Process
	for _, p := range listed {
		described := Process{Machine: m.plan.Name, PID: p.PID, User: p.User, Names: p.Names, Args: p.Args, Caused: p.Caused, ViaSSH: p.ViaSSH}
		if p.ExecID > 0 && p.ExecID <= len(m.lab.steps) {
			described.Step = m.lab.steps[p.ExecID-1]
		}
		processes = append(processes, described)
	}
	return processes
}

// Sweep ends every process that commands have left on any machine, however it
// hid, and returns them all. A job that is still running is one. A frozen
// machine is thawed first.
func (l *Lab) Sweep(ctx context.Context) ([]Process, error) {
	if err := l.thawAll(ctx); err != nil {
		return nil, err
	}
	// A command that has only just ended is among the warnings from here on.
	_ = l.all(func(_ int, m *Machine) error { return m.checkCommand(ctx) }) // which tells the lab
	found := make([][]Process, len(l.machines))
	// All are listed before any is killed, since the end of an ssh on one
	// machine can take a process on another along.
	listErr := l.all(func(i int, m *Machine) (err error) {
		found[i], err = m.Processes(ctx)
		found[i] = slices.DeleteFunc(found[i], func(p Process) bool { return !p.Caused })
		return m.unlessLeft(err)
	})
	killErr := l.all(func(i int, m *Machine) error {
		killed, err := call(ctx, m, wire.KillProcesses, wire.Selection{})
		for _, p := range m.describe(killed) {
			if !slices.ContainsFunc(found[i], func(q Process) bool { return q.PID == p.PID }) {
				found[i] = append(found[i], p)
			}
		}
		return m.unlessLeft(err)
	})
	return slices.Concat(found...), cmp.Or(listErr, killErr)
}

func (m *Machine) unlessLeft(err error) error {
	if m.hasLeft() || m.uptime.Load().crashed.Load() {
		return nil
	}
	return err
}
