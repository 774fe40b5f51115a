package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// The daemon's defaults.
const (
	defaultInterval = 30 * time.Second
	defaultRetries  = 3
)

func (m *Machine) resolveHealth() *topology.HealthCheck {
	none := &topology.HealthCheck{}
	own, image := cmp.Or(m.plan.Command.Health, none), cmp.Or(m.supplies.image.Command.Health, none)
	h := &topology.HealthCheck{
		Test:     own.Test,
		Interval: cmp.Or(own.Interval, image.Interval, defaultInterval), Timeout: cmp.Or(own.Timeout, image.Timeout, defaultInterval),
		StartPeriod: cmp.Or(own.StartPeriod, image.StartPeriod), Retries: cmp.Or(own.Retries, image.Retries, defaultRetries),
	}
	if len(h.Test) == 0 {
		h.Test = image.Test
	}
	if len(h.Test) < 2 || h.Test[0] == "NONE" {
		return nil
	}
	h.Test = m.lab.site.moves.texts(h.Test)
	return h
}

func (m *Machine) awaitHealth(ctx context.Context) error {
	h := m.command.Health
	if h == nil {
		return nil
	}
	task := wire.Task{Args: h.Test[1:], User: m.command.User, Dir: m.command.Dir, Umask: -1}
	if h.Test[0] == "CMD-SHELL" {
		task.Args = append([]string{"/bin/sh", "-c"}, task.Args...)
	}
	check := wire.HealthCheck{Task: task, Timeout: h.Timeout, Patience: h.StartPeriod + time.Duration(h.Retries)*h.Interval}
	_, err := call(ctx, m, wire.AwaitHealth, check)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return &waitError{"the health check of " + m.plan.Name + " to pass", err}
	}
	answer, answered := errors.AsType[*wire.Error](err)
	if !answered {
		return err
	}
	if err := m.checkCommand(ctx); err != nil || m.finishedWell() && m.isAwaited(topology.Completed) {
		return err
	}
	log, _ := m.Logs(ctx) // the failure stands without it
	return m.lab.masked(fmt.Errorf("%s did not become healthy: %w%s", m.plan.Name, answer, lastLines(log)))
}
