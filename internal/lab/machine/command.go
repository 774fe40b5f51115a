package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// defaultGrace is short. A lab's files are thrown away, so a command has little to finish.
const defaultGrace = 2 * time.Second

// Completed returns the event at which the machine's own command ends.
func (m *Machine) Completed() *Event {
	_, b := m.current()
	return b.completed
}

// HasSucceeded reports whether the machine's own command has ended with status 0.
func (m *Machine) HasSucceeded() bool {
	completed := m.Completed()
	return completed.hasHappened() && completed.err == nil
}

// Launch starts the machine's own command, if it has one that is not running yet, and runs its post_start hooks.
func (m *Machine) Launch(ctx context.Context) error {
	if err := m.init.launch(ctx); err != nil {
		return err
	}
	return m.runHooks(ctx, "post_start", m.Spec.Command.PostStart)
}

// AwaitHealth returns once the machine's health check has passed, and its image's SSH server answers, as far as it has either.
func (m *Machine) AwaitHealth(ctx context.Context) error {
	if err := m.awaitHealthCheck(ctx); err != nil {
		return err
	}
	return m.joinImageServer(ctx)
}

func (m *Machine) awaitHealthCheck(ctx context.Context) error {
	c := &m.Spec.Command
	h := c.Health
	if h == nil {
		return nil
	}
	task := wire.Task{Args: h.Test[1:], User: c.User, Dir: c.Dir, Umask: -1}
	if h.Test[0] == "CMD-SHELL" {
		task.Args = append([]string{"/bin/sh", "-c"}, task.Args...)
	}
	check := wire.HealthCheck{Task: task, Timeout: h.Timeout, Deadline: h.StartPeriod + time.Duration(h.Retries)*h.Interval}
	_, err := Call(ctx, m, wire.AwaitHealth, check)
	if err != nil && ctx.Err() != nil {
		return &container.WaitError{What: "the health check of " + m.Name() + " to pass", Cause: err}
	}
	answer, answered := errors.AsType[*wire.Error](err)
	if !answered {
		return err
	}
	err = m.CheckCommand(ctx)
	if err != nil || m.HasSucceeded() && slices.Contains(m.Spec.Awaited, topology.Completed) {
		return err
	}
	log, _ := m.Logs(ctx) // the failure stands without it
	return m.lab.Leaks.Mask(fmt.Errorf("%s did not become healthy: %w%s", m.Name(), answer, container.LastLines(log)))
}

// CheckCommand fails if the machine's own command has. It also tells the lab of that.
func (m *Machine) CheckCommand(ctx context.Context) error {
	b, err := m.reach()
	if err != nil {
		return err
	}
	return m.inspectCommand(ctx, b)
}

func (m *Machine) inspectCommand(ctx context.Context, b *boot) error {
	state, err := wire.Inspect.Call(ctx, b.conn, false)
	if err != nil || !state.Exited {
		return m.explain(ctx, b, err)
	}
	var why string
	if state.Status == killedStatus && b.hasKilledForMemory(ctx) {
		why = outOfMemory(m.Spec.Plan)
	}
	err = m.exitError(state.Status, why, string(state.Log))
	m.commandEnded(b, state.Status, err)
	if state.Status == 0 {
		return nil
	}
	return err
}

func (m *Machine) exitError(status int, why, log string) error {
	if why != "" {
		why = ": " + why
	}
	var advice string
	if server := m.Spec.Setup.Server; server != nil && server.Port == 22 && strings.Contains(strings.ToLower(log), "address already in use") {
		advice = "\nif it wants port 22, which the lab's SSH server has, list that port under ports: the lab's then takes another; " +
			spec.UseImageSSHD
	}
	return m.lab.Leaks.Mask(fmt.Errorf("the command of %s exited with status %d%s%s%s", m.Name(), status, why, container.LastLines(log),
		advice))
}

// commandEnded fails the lab if the machine's own command has failed. If the lab's user may have meant that,
// it only warns. Anything can be done to a surface or an engine over SSH, so there it may always be meant.
func (m *Machine) commandEnded(b *boot, status int, err error) {
	if status == 0 {
		b.completed.Finish(nil)
		return
	}
	s := m.stateOf(b)
	b.completed.Finish(err)
	mayBeMeant := s != starting && (m.used.Load() || m.Spec.Plan.Role.HasLogin())
	switch {
	case !mayBeMeant && !m.Spec.Optional:
		m.lab.Fail(err)
	case s == running || s == frozen:
		m.lab.Warn(topology.Problem{Pos: m.Spec.Plan.Pos, Message: err.Error()})
	}
}

func (m *Machine) runHooks(ctx context.Context, key string, hooks []topology.Hook) error {
	c := &m.Spec.Command
	for _, h := range hooks {
		task := wire.Task{Args: h.Args, User: cmp.Or(h.User, c.User), Dir: cmp.Or(h.Dir, c.Dir), Env: h.Env, Umask: -1}
		if _, err := Call(ctx, m, wire.RunHook, task); err != nil {
			return m.lab.Leaks.Mask(fmt.Errorf("the %s hook %q failed: %w", key, h.Args, err))
		}
	}
	return nil
}

// Stop ends the machine's own command as Compose would: it runs the pre_stop
// hooks, sends the stop signal, and waits for the grace period at most.
func (m *Machine) Stop(ctx context.Context) error {
	b, err := m.reach()
	if err != nil || b.completed.hasHappened() {
		return nil //nolint:nilerr // a machine that is down has no command to stop
	}
	m.MarkUsed()
	m.moveTo(stopping, b)
	if err := m.runHooks(ctx, "pre_stop", m.Spec.Command.PreStop); err != nil {
		return err
	}
	return m.init.stop(ctx, b, cmp.Or(m.Spec.Command.StopGrace, defaultGrace))
}
