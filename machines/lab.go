package machines

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/lab"
	"github.com/twomachine/twomachine/internal/lab/machine"
	"github.com/twomachine/twomachine/internal/lab/parallel"
	"github.com/twomachine/twomachine/topology"
)

// ErrClosed is the error of a call on a lab that has been closed.
var ErrClosed = lab.ErrClosed

// A Lab is one running set of machines. It is safe for concurrent use.
type Lab struct {
	lab      *lab.Lab
	machines []*Machine
	// links holds the *Link for each *links.Link.
	links sync.Map
}

func wrapLab(inner *lab.Lab) *Lab {
	l := &Lab{lab: inner}
	for _, m := range inner.Machines {
		l.machines = append(l.machines, &Machine{l, m})
	}
	return l
}

// Name begins the name of each container and volume that was made for the lab.
func (l *Lab) Name() string { return l.lab.Resources.Name }

// Replaced says, for each machine that has a new container although an earlier lab's was
// on offer, why that could not be used. It is empty without [Options.Reuse].
func (l *Lab) Replaced() []string { return slices.Clone(l.lab.Resources.Replaced) }

// Machines lists the machines, in the topology's order.
func (l *Lab) Machines() []*Machine { return slices.Clone(l.machines) }

// Machine returns the named machine. For an unknown name it returns one on
// which every call fails, saying so.
func (l *Lab) Machine(name string) *Machine {
	for _, m := range l.machines {
		if m.Name() == name {
			return m
		}
	}
	return &Machine{l, l.lab.Machine(name)}
}

// Warnings names what the lab had to do differently as it started, and commands
// of machines that have failed since without failing the lab.
func (l *Lab) Warnings() topology.Problems { return l.lab.Warnings() }

// Done is closed when the lab is closed, when a machine dies, or when the
// command of a service that nothing has acted on fails. Err then says which.
func (l *Lab) Done() <-chan struct{} { return l.lab.Done() }

// Err is nil until Done is closed.
func (l *Lab) Err() error { return l.lab.Err() }

// OutOfMemory names each machine on which the kernel has killed a process for
// want of memory, which otherwise shows only as status 137. It is nil if there
// is none among those that can be asked.
func (l *Lab) OutOfMemory(ctx context.Context) error {
	errs := make([]error, len(l.machines))
	_ = parallel.Each(l.lab.Machines, func(i int, m *machine.Machine) error { // errs has them all
		errs[i] = machine.OutOfMemory(ctx, m)
		return nil
	})
	return errors.Join(errs...)
}

// Stop ends each machine's own command as Compose would, dependents first: it
// runs the pre_stop hooks, sends the stop signal and waits out the grace period,
// which is 2 s unless the topology gives one. The lab must still be closed.
func (l *Lab) Stop(ctx context.Context) error { return l.lab.Stop(ctx) }

// Close removes the lab at once, and returns when its containers, networks and volumes are
// gone. With [Options.Reuse] it returns when its processes have ended and its machines
// are restored, and it leaves removals to [Daemon.Close]. It may be called again.
func (l *Lab) Close() error { return l.lab.Close() }
