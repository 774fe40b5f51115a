package machines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// resolveCommand merges the plan's command with the image's, as the daemon
// would. The whole command line ends up in Args, which is empty for none.
func (m *Machine) resolveCommand() topology.Command {
	c, image := m.plan.Command, m.supplies.image.Command
	c.User, c.Dir = cmp.Or(c.User, image.User), cmp.Or(c.Dir, image.Dir, "/")
	c.StopSignal = cmp.Or(c.StopSignal, image.StopSignal, "SIGTERM")
	c.Health = m.resolveHealth()
	// The CMD of a plain image is a shell or an interpreter, there for want of
	// anything better. Machines with a role run it only if it looks like a job.
	wanted := m.plan.Role == topology.Service || c.PID1 || c.Entrypoint != nil || c.Args != nil || len(image.Entrypoint) > 0 || c.Health != nil
	if c.Entrypoint == nil {
		if c.Entrypoint = image.Entrypoint; c.Args == nil {
			c.Args = image.Args
		}
	}
	c.Args = m.lab.site.moves.texts(slices.Concat(c.Entrypoint, c.Args))
	if !wanted {
		c.Args = nil
	}
	c.PID1 = c.PID1 && len(c.Args) > 0
	return c
}

// runCommand launches the machine's own command in its turn, and waits until
// it is healthy.
func (m *Machine) runCommand(ctx context.Context) error {
	if m.isAwaited(topology.Healthy) && m.command.Health == nil {
		return topology.Problems{{
			Pos: m.plan.Pos, Message: fmt.Sprintf("a service waits for %s to be healthy, but neither it nor its image has a health check", m.plan.Name),
			Fix: "give it a healthcheck, or wait for service_started",
		}}
	}
	if m.finishedWell() {
		return nil
	}
	if err := m.launch(ctx); err != nil {
		return err
	}
	return m.finishLaunch(ctx)
}

// finishLaunch runs the hooks of a command that has started, and waits until it is healthy.
func (m *Machine) finishLaunch(ctx context.Context) error {
	if err := m.runHooks(ctx, "post_start", m.command.PostStart); err != nil {
		return err
	}
	m.launched.finish(nil)
	return m.awaitHealth(ctx)
}

func (m *Machine) launch(ctx context.Context) error {
	c := &m.command
	if c.PID1 {
		return nil
	}
	if err := m.awaitDependencies(ctx); err != nil {
		return err
	}
	if len(c.Args) == 0 {
		m.completed().finish(nil)
		return nil
	}
	if err := m.awaitNeighbours(ctx); err != nil {
		return err
	}
	task := wire.Task{Args: c.Args, User: c.User, Dir: c.Dir, Umask: -1, Terminal: c.Terminal, OpenStdin: c.OpenStdin}
	if c.Umask != nil {
		task.Umask = int(*c.Umask)
	}
	if _, err := call(ctx, m, wire.Launch, task); err != nil {
		return m.blame(err, "the command of "+m.plan.Name+" did not start", "check its command, entrypoint and user against its image")
	}
	u := m.uptime.Load()
	go func() {
		if _, err := wire.AwaitExit.Call(u.life, u.conn, false); err == nil {
			_ = m.inspectCommand(u.life, u) // which tells the lab
		}
	}()
	return m.checkCommand(ctx)
}

// checkCommand fails if the machine's own command has.
func (m *Machine) checkCommand(ctx context.Context) error {
	u, err := m.reach()
	if err != nil {
		return err
	}
	return m.inspectCommand(ctx, u)
}

func (m *Machine) inspectCommand(ctx context.Context, u *uptime) error {
	state, err := wire.Inspect.Call(ctx, u.conn, false)
	if err != nil || !state.Exited {
		return m.explain(ctx, u, err)
	}
	var why string
	if state.Status == killedStatus && m.hasKilledForMemory(ctx, u) {
		why = m.starvation()
	}
	err = m.exitError(state.Status, why, string(state.Log))
	if m.commandEnded(u, state.Status, err); state.Status == 0 {
		return nil
	}
	return err
}

func (m *Machine) exitError(status int, why, log string) error {
	if why != "" {
		why = ": " + why
	}
	var advice string
	if m.plan.Role == topology.Engine && m.sshPort() == 22 && strings.Contains(strings.ToLower(log), "address already in use") {
		advice = "\nif it wants port 22, which the lab's SSH server has, list that port under ports: the lab's then takes another"
	}
	return m.lab.masked(fmt.Errorf("the command of %s exited with status %d%s%s%s", m.plan.Name, status, why, lastLines(log), advice))
}

// commandEnded fails the lab, unless the lab's user may have meant the command
// to end: anything can be done to a surface or an engine over SSH. That gets a
// warning.
func (m *Machine) commandEnded(u *uptime, status int, err error) {
	if status == 0 {
		u.completed.finish(nil)
		return
	}
	u.completed.finish(err)
	switch meant := m.lab.started.Load() && (m.touched.Load() || m.plan.Role.HasLogin()); {
	case !meant && !m.isOptional():
		m.lab.fail(err)
	case m.lab.started.Load() && !u.crashed.Load() && !u.stopping.Load():
		m.lab.warn(topology.Problem{Pos: m.plan.Pos, Message: err.Error()})
	}
}

func (m *Machine) runHooks(ctx context.Context, key string, hooks []topology.Hook) error {
	for _, h := range hooks {
		task := wire.Task{Args: h.Args, User: cmp.Or(h.User, m.command.User), Dir: cmp.Or(h.Dir, m.command.Dir), Env: h.Env, Umask: -1}
		if _, err := call(ctx, m, wire.RunHook, task); err != nil {
			return m.lab.masked(fmt.Errorf("the %s hook %q failed: %w", key, h.Args, err))
		}
	}
	return nil
}
