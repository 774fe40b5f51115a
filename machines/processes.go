package machines

import (
	"context"
	"errors"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/machine"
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
	listed, err := machine.Call(ctx, m.machine, wire.ListProcesses, false)
	return m.describe(listed), err
}

// Kill sends KILL to every process with the name, and returns them once they
// are gone.
func (m *Machine) Kill(ctx context.Context, name string) ([]Process, error) {
	if name == "" {
		return nil, errors.New("killing a process takes its name")
	}
	m.machine.MarkUsed()
	killed, err := machine.Call(ctx, m.machine, wire.KillProcesses, wire.Selection{Name: name})
	return m.describe(killed), err
}

func (m *Machine) describe(listed []wire.Process) (processes []Process) {
	for _, p := range listed {
		processes = append(processes, Process{
			Machine: m.Name(), PID: p.PID, User: p.User, Names: p.Names, Args: p.Args,
			Caused: p.Caused, Step: m.lab.lab.Shared.Labels.Of(p.ExecID), ViaSSH: p.ViaSSH,
		})
	}
	return processes
}

// Sweep ends every process that commands have left on any machine, however it
// hid, and returns them all. A job that is still running is one. A frozen
// machine is thawed first.
func (l *Lab) Sweep(ctx context.Context) ([]Process, error) {
	var all []Process
	found, err := l.lab.Sweep(ctx)
	for i, processes := range found {
		all = append(all, l.machines[i].describe(processes)...)
	}
	return all, err
}
