package control

import (
	"context"
	"errors"
	"time"

	"github.com/twomachine/twomachine/machines"
)

// probeTimeout is how long a machine gets to show that it answers.
const probeTimeout = 5 * time.Second

var errSilent = errors.New("the machine does not answer")

func (s *Server) status(ctx context.Context) Status {
	status := Status{Identity: s.identity}
	l := s.lab.Load()
	if l == nil {
		return status
	}
	status.Daemon = l.daemon
	for _, m := range l.lab.Machines() {
		status.Machines = append(status.Machines, l.describe(ctx, m))
	}
	if err := l.lab.Err(); err != nil {
		status.Notes = append(status.Notes, err.Error())
	}
	for _, w := range l.lab.Warnings() {
		status.Notes = append(status.Notes, w.String())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.triggers {
		status.Notes = append(status.Notes, t.text+": "+t.outcome())
	}
	return status
}

func (l *servedLab) describe(ctx context.Context, m *machines.Machine) Machine {
	plan := l.plan.Machine(m.Name())
	d := Machine{Name: m.Name(), Role: plan.Role, User: m.User(), Home: m.Home(), Workspace: m.Workspace()}
	if m.Addr().IsValid() {
		d.Addr = m.Addr().String()
	}
	for _, port := range plan.Ports {
		if at, ok := m.Published(port); ok {
			d.Ports = append(d.Ports, Port{Number: port.Number, Protocol: port.Protocol, Published: at.String()})
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errSilent)
	defer cancel()
	if _, err := m.Exists(ctx, "/"); err != nil {
		d.Down = err.Error()
	}
	return d
}

func (t *trigger) outcome() string {
	select {
	case <-t.Done():
	default:
		return "it has yet to fire"
	}
	if err := t.Stop(); err != nil {
		return err.Error()
	}
	return "it fired"
}
