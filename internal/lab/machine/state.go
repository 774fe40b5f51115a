package machine

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"
)

// A state is what a machine is doing. It has exactly one at a time.
type state int

const (
	// starting lasts until the whole lab is ready. A command that fails in it fails the lab.
	starting state = iota
	running
	// frozen is from Freeze to Thaw. The agent cannot answer.
	frozen
	// crashed is from Crash to Boot.
	crashed
	// stopping is from the moment at which the machine's own command is asked to stop.
	stopping
	// ended is for good: the container has exited, or the connection to it is lost.
	ended
)

// transitions lists the states that may follow each state.
var transitions = map[state][]state{
	starting: {running, frozen, crashed, stopping, ended},
	running:  {frozen, crashed, stopping, ended},
	frozen:   {running, crashed, ended},
	crashed:  {running, frozen}, // it is frozen again if it crashed while frozen and could not be thawed
	stopping: {frozen, crashed, ended},
}

// A boot is a machine's time from one start to the next crash.
type boot struct {
	conn ssh.Conn
	// life ends, with the reason, when conn does.
	life context.Context
	end  context.CancelCauseFunc
	// completed happens when the machine's own command ends.
	completed *Event
}

func newBoot(parent context.Context) *boot {
	b := &boot{completed: NewEvent()}
	b.life, b.end = context.WithCancelCause(parent)
	return b
}

// moveTo is the one place where a machine's state changes. b is the boot that the new state belongs to,
// which is a new one only after a crash. A change that may not follow the present state is ignored:
// it is news that has been overtaken, such as the end of a connection that a crash has caused.
func (m *Machine) moveTo(next state, b *boot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rebooting := m.state == crashed && next == running
	if slices.Contains(transitions[m.state], next) && (b == m.boot) != rebooting {
		m.state, m.boot = next, b
	}
}

func (m *Machine) current() (state, *boot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state, m.boot
}

// stateOf returns the machine's state as a job or a command of that boot sees it. An earlier boot has crashed.
func (m *Machine) stateOf(b *boot) state {
	s, present := m.current()
	if b != present {
		return crashed
	}
	return s
}

// MarkReady says that the whole lab has started.
func (m *Machine) MarkReady() {
	if s, b := m.current(); s == starting {
		m.moveTo(running, b)
	}
}

// end records why a boot's connection is gone.
func (m *Machine) end(b *boot, why error) {
	b.end(why)
	m.moveTo(ended, b)
}

// reach returns the present boot, or why the agent cannot be asked anything.
func (m *Machine) reach() (*boot, error) {
	switch s, b := m.current(); {
	case s == crashed && m.lab.Life.Err() == nil:
		return nil, fmt.Errorf("the machine %s has crashed; boot it first", m.Name())
	case b.life.Err() != nil:
		return nil, context.Cause(b.life)
	case s == frozen:
		return nil, fmt.Errorf("the machine %s is frozen; thaw it first", m.Name())
	default:
		return b, nil
	}
}

// UnlessDown returns err, or nil if the machine is down and the lab is none the worse for that:
// it has been crashed, or its container has ended with its command.
func (m *Machine) UnlessDown(err error) error {
	if s, _ := m.current(); s == crashed || m.init.hasExited() {
		return nil
	}
	return err
}
