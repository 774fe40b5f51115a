package machines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision"
	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/topology"
)

// ErrClosed is the error of a call on a lab that has been closed.
var ErrClosed = errors.New("the lab is closed")

var errNoModel = errors.New("the lab has no model; add a service called model, or one with that role")

// A Lab is one running set of machines. It is safe for concurrent use.
type Lab struct {
	name        string
	client      *docker.Client
	provisioner *provision.Provisioner
	plan        *topology.Topology
	machines    []*Machine
	site        *site
	// reuse is nil for a lab that is made and removed with no thought for others.
	reuse *reuse
	// release ends the watch that removes the lab if this process is killed.
	release  func()
	volumes  map[string]string
	copies   copies
	sshFiles []wire.File
	keys     *keyring
	born     time.Time
	guard    guard

	// life ends with Close; health ends before that if something dies.
	life, health context.Context
	end, fail    context.CancelCauseFunc
	// creating is held to create a container that may fill a shared volume.
	creating sync.Mutex
	close    func() error
	// furnished is set once the lab has its networks and volumes.
	furnished bool
	started   atomic.Bool
	// usingSite is read-locked for each call to a keeper.
	usingSite sync.RWMutex

	mu       sync.Mutex
	steps    []string // the labels of commands, by ID less one
	warnings topology.Problems
	watched  watchLog
	links    map[[2]*keeper]*Link
}

// Name begins the name of each container and volume that was made for the lab.
func (l *Lab) Name() string { return l.name }

func (l *Lab) objectName(name string) string { return l.name + "-" + name }

// Machines lists the machines, in the topology's order.
func (l *Lab) Machines() []*Machine { return slices.Clone(l.machines) }

// Machine returns the named machine. For an unknown name it returns one on
// which every call fails, saying so.
func (l *Lab) Machine(name string) *Machine {
	for _, m := range l.machines {
		if m.plan.Name == name {
			return m
		}
	}
	return l.absent(name, fmt.Errorf("the lab has no machine %q; %s", name, hint.Choose(name, l.plan.Names())))
}

func (l *Lab) absent(name string, why error) *Machine {
	m := newMachine(l, &topology.Machine{Name: name}, supplies{})
	m.uptime.Load().die(why)
	return m
}

// Warnings names what the lab had to do differently as it started, and commands
// of machines that have failed since without failing the lab.
func (l *Lab) Warnings() topology.Problems {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.warnings.Sorted()
}

func (l *Lab) warn(p topology.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warnings = append(l.warnings, p)
}

// Done is closed when the lab is closed, when a machine dies, or when the
// command of a service that nothing has acted on fails. Err then says which.
func (l *Lab) Done() <-chan struct{} { return l.health.Done() }

// Err is nil until Done is closed.
func (l *Lab) Err() error { return context.Cause(l.health) }

// Close removes the lab at once, and returns when its containers, networks and
// volumes are gone. With [Options.Reuse] it returns when its processes have
// ended, and leaves the rest to [Daemon.Close]. It may be called again.
func (l *Lab) Close() error { return l.close() }

// all runs work for every machine at once.
func (l *Lab) all(work func(int, *Machine) error) error {
	return eachMachine(l.plan, func(i int, _ *topology.Machine) error { return work(i, l.machines[i]) })
}
