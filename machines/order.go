package machines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/topology"
)

// A stage is a point in a machine's start that is reached, or fails, once.
type stage struct {
	done chan struct{}
	once sync.Once
	err  error
}

func newStage() *stage { return &stage{done: make(chan struct{})} }

func (s *stage) finish(err error) {
	s.once.Do(func() {
		s.err = err
		close(s.done)
	})
}

func (s *stage) isOver() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *stage) await(ctx context.Context) error {
	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// start brings the machine as far as the lab waits for. The agent launches the
// command, so containers start all at once and only commands wait their turn.
func (m *Machine) start(ctx context.Context) error {
	for _, name := range m.plan.Container.Needs() {
		if err := m.lab.Machine(name).up.await(ctx); err != nil {
			return err
		}
	}
	if m.command.PID1 {
		if err := m.awaitDependencies(ctx); err != nil {
			return err
		}
	}
	err := m.create(ctx)
	m.up.finish(err)
	if err != nil && !m.finishedWell() {
		return err
	}
	err = m.runCommand(ctx)
	m.launched.finish(err)
	m.healthy.finish(err)
	if err == nil && m.isAwaited(topology.Completed) {
		if err = m.completed().await(ctx); err != nil && ctx.Err() != nil {
			return &waitError{"the command of " + m.plan.Name + " to end", err}
		}
	}
	if err != nil && ctx.Err() == nil && m.isOptional() {
		m.completed().finish(err)
		m.lab.warn(topology.Problem{Pos: m.plan.Pos, Message: fmt.Sprintf("the lab starts without %s, which is not required: %v", m.plan.Name, err)})
		return nil
	}
	return err
}

// finishedWell reports whether the machine's command has ended with status 0.
func (m *Machine) finishedWell() bool {
	s := m.completed()
	return s.isOver() && s.err == nil
}

func (m *Machine) completed() *stage { return m.uptime.Load().completed }

// hasLeft reports whether the container went with a command that was its
// process 1. Unlike a death, that leaves the lab whole.
func (m *Machine) hasLeft() bool { return m.command.PID1 && m.completed().isOver() }

// awaitDependencies is for the lab's start. A later boot waits for nothing.
func (m *Machine) awaitDependencies(ctx context.Context) error {
	if m.lab.started.Load() {
		return nil
	}
	for _, dep := range m.plan.DependsOn {
		other := m.lab.Machine(dep.Machine)
		stages := map[topology.Condition]*stage{
			topology.Started: other.launched, topology.Healthy: other.healthy, topology.Completed: other.completed(),
		}
		s := stages[cmp.Or(dep.Condition, topology.Started)]
		if err := s.await(ctx); err != nil && (!dep.Optional || ctx.Err() != nil) {
			return err
		}
	}
	return nil
}

// awaitNeighbours waits for every container that waits for nothing, so that a
// command can look up any of their names from its first moment.
func (m *Machine) awaitNeighbours(ctx context.Context) error {
	for _, other := range m.lab.machines {
		if !other.plan.Command.PID1 && len(other.plan.Container.Needs()) == 0 {
			if err := other.up.await(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// dependents lists the dependencies that other machines have on this one.
func (m *Machine) dependents() (deps []topology.Dependency) {
	for _, other := range m.lab.machines {
		for _, dep := range other.plan.DependsOn {
			if dep.Machine == m.plan.Name {
				deps = append(deps, dep)
			}
		}
	}
	return deps
}

func (m *Machine) isAwaited(c topology.Condition) bool {
	return slices.ContainsFunc(m.dependents(), func(dep topology.Dependency) bool { return dep.Condition == c })
}

// isOptional reports whether all that depend on this machine can do without it.
func (m *Machine) isOptional() bool {
	deps := m.dependents()
	return len(deps) > 0 && !slices.ContainsFunc(deps, func(dep topology.Dependency) bool { return !dep.Optional })
}
