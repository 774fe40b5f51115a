package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/topology"
)

// killedStatus is that of a process that SIGKILL ended.
const killedStatus = 128 + 9

// killTimeout is how long the daemon gets to report the end of a container that it has killed.
const killTimeout = time.Minute

// An uptime is a machine's time from a boot to a crash.
type uptime struct {
	conn ssh.Conn
	// life ends, with the reason, when conn does.
	life context.Context
	die  context.CancelCauseFunc
	// completed is reached when the machine's own command ends.
	completed                 *stage
	frozen, crashed, stopping atomic.Bool
	// stuck is why the last thaw failed. The machine's power guards it.
	stuck error
}

func (l *Lab) newUptime() *uptime {
	u := &uptime{completed: newStage()}
	u.life, u.die = context.WithCancelCause(l.life)
	return u
}

// reach returns the present uptime, unless the agent cannot be asked anything.
func (m *Machine) reach() (*uptime, error) {
	switch u := m.uptime.Load(); {
	case u.crashed.Load() && m.lab.life.Err() == nil:
		return nil, fmt.Errorf("the machine %s has crashed; boot it first", m.plan.Name)
	case u.life.Err() != nil:
		return nil, context.Cause(u.life)
	case u.frozen.Load():
		return nil, fmt.Errorf("the machine %s is frozen; thaw it first", m.plan.Name)
	default:
		return u, nil
	}
}

// Freeze stops every process, unknown to any of them. Its kernel goes on, so
// connections stay open and new ones are accepted, but nothing answers. Until
// [Machine.Thaw], other calls on the machine fail.
//
// If ctx has ended, Freeze changes nothing. Once it has begun it runs to its end,
// so that the machine is never left half frozen. Thaw and Crash do the same.
func (m *Machine) Freeze(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	m.handled.Store(true)
	u, err := m.reach()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := call(ctx, m, wire.Pause, true); err != nil {
		return err
	}
	if err := m.lab.client.Pause(ctx, m.container); err != nil {
		ctx, cancel := unstoppable(ctx)
		defer cancel()
		_, _ = call(ctx, m, wire.Pause, false) // the first failure says more
		return fmt.Errorf("freezing %s: %w", m.plan.Name, err)
	}
	u.frozen.Store(true)
	return nil
}

// Thaw lets a frozen machine go on from where it was.
func (m *Machine) Thaw(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	if _, err := m.reach(); err == nil {
		return fmt.Errorf("the machine %s is not frozen", m.plan.Name)
	}
	if err := m.unfreeze(ctx); err != nil {
		return err
	}
	_, err := m.reach()
	return err
}

func (m *Machine) unfreeze(ctx context.Context) error {
	if u := m.uptime.Load(); u.frozen.Load() && u.life.Err() == nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ctx := context.WithoutCancel(ctx)
		if err := m.lab.client.Unpause(ctx, m.container); err != nil {
			u.stuck = fmt.Errorf("thawing %s: %w", m.plan.Name, err)
			return u.stuck
		}
		u.stuck = nil
		u.frozen.Store(false)
		if !u.crashed.Load() {
			_, err := call(ctx, m, wire.Pause, false)
			return cmp.Or(err, m.guardLog(ctx))
		}
		return m.guardLog(ctx)
	}
	return nil
}

// thawAll is for the end of a lab's use, which does not wait for a second failure.
func (l *Lab) thawAll(ctx context.Context) error {
	return l.all(func(_ int, m *Machine) error {
		m.power.Lock()
		defer m.power.Unlock()
		if stuck := m.uptime.Load().stuck; stuck != nil {
			return stuck
		}
		return m.unfreeze(ctx)
	})
}

// Crash ends every process and connection at once, with no warning to any. Its
// jobs end with status 137, and new connections to it are refused. Until
// [Machine.Boot], other calls on the machine fail.
func (m *Machine) Crash(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	u := m.uptime.Load()
	if _, err := m.reach(); err != nil && (!u.frozen.Load() || u.life.Err() != nil) {
		return err
	}
	// The kernel lives on, and would close each socket in good order. Where no
	// keeper can prevent that, peers see an ordinary end.
	info, err := m.openKeeper(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	if err == nil && !canPurge(info) {
		err = fmt.Errorf("the daemon's kernel lacks what a reset needs: %s", cmp.Or(info.NoFilter, info.NoQueue, info.NoRaw))
	}
	if err != nil {
		return m.crashWithoutReset(ctx, u, err)
	}
	askKeeper := func(method wire.Method[wire.None, wire.None]) error {
		ctx, cancel := unstoppable(ctx)
		defer cancel()
		_, err := askFor(ctx, m.lab, m.namespaceOwner().keeper, method, false)
		return err
	}
	if err := askKeeper(wire.Mute); err != nil {
		return err
	}
	offErr := m.powerOff(ctx, u)
	return cmp.Or(offErr, askKeeper(wire.Purge))
}

func (m *Machine) crashWithoutReset(ctx context.Context, u *uptime, why error) error {
	if err := m.powerOff(ctx, u); err != nil {
		return err
	}
	m.lab.warn(topology.Problem{
		Pos: m.plan.Pos, Message: fmt.Sprintf("when %s crashed, its peers saw their connections closed and not reset: %v", m.plan.Name, why),
		Fix: "run twomachine doctor to see which faults this daemon supports",
	})
	return nil
}

// killFrozen has every process but the first die at the thaw, without running.
func (m *Machine) killFrozen(ctx context.Context) error {
	spec := docker.ContainerSpec{Name: newName() + ".kill", Labels: labels(m.lab.name, ""), ProcessesOf: m.container}
	if err := m.createSidecar(ctx, spec, wire.KillCommand, "KILL"); err != nil {
		return err
	}
	exit, err := m.lab.client.WatchExit(ctx, spec.Name)
	if err != nil {
		return err
	}
	if err := m.lab.client.StartContainer(ctx, spec.Name); err != nil {
		return err
	}
	if status, known := <-exit; !known || status != 0 {
		return cmp.Or(context.Cause(ctx), errors.New("its frozen processes could not be killed"))
	}
	return nil
}

func (m *Machine) powerOff(ctx context.Context, u *uptime) error {
	if u.frozen.Load() {
		if err := m.killFrozen(ctx); err != nil {
			return fmt.Errorf("crashing %s: %w", m.plan.Name, err)
		}
	}
	m.touched.Store(true)
	u.crashed.Store(true)
	if !m.command.PID1 {
		if err := m.unfreeze(ctx); err != nil {
			return err
		}
		_, err := wire.Crash.Call(ctx, u.conn, false)
		return m.explain(ctx, u, err)
	}
	// Nothing inside a container can kill its process 1.
	if err := m.lab.client.Signal(ctx, m.container, "KILL"); err != nil {
		return fmt.Errorf("crashing %s: %w", m.plan.Name, err)
	}
	select {
	case <-u.life.Done():
		return nil
	case <-time.After(killTimeout):
		return fmt.Errorf("crashing %s: its container did not end within %v", m.plan.Name, killTimeout)
	}
}

// Boot brings a crashed machine back with the same disk, address and host key.
// What was in memory is gone, tmpfs mounts such as /tmp included. It returns
// when the machine's own command has started again and is healthy.
//
// If ctx has ended, Boot changes nothing. Otherwise the machine comes up and its
// command starts; ctx cuts short only its post_start hooks and the wait for health.
func (m *Machine) Boot(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	old, next := m.uptime.Load(), m.lab.newUptime()
	if !old.crashed.Load() {
		return errors.Join(context.Cause(old.life), fmt.Errorf("the machine %s has not crashed", m.plan.Name))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := m.restart(context.WithoutCancel(ctx), old, next); err != nil {
		return err
	}
	if m.command.PID1 && m.finishedWell() {
		return nil
	}
	return m.finishLaunch(ctx)
}

// restart brings the machine up, and starts its command.
func (m *Machine) restart(ctx context.Context, old, next *uptime) error {
	if m.command.PID1 {
		err := m.powerOn(ctx, next)
		if err == nil {
			_, err = m.setUp(ctx, true)
		}
		if err != nil && !m.finishedWell() {
			return err
		}
	} else {
		next.die(nil)
		next.conn, next.life, next.die = old.conn, old.life, old.die
		if _, err := wire.Boot.Call(ctx, next.conn, m.volatile()); err != nil {
			return m.explain(ctx, next, err)
		}
		m.uptime.Store(next)
	}
	return m.launch(ctx)
}

// volatile lists the folders that are kept in memory, and by this machine alone.
func (m *Machine) volatile() (dirs []string) {
	const shm = "/dev/shm"
	for _, mount := range m.plan.Mounts {
		if mount.Kind == topology.TmpfsMount {
			dirs = append(dirs, mount.Target)
		}
	}
	covered := slices.ContainsFunc(m.mounts(), func(mount topology.Mount) bool { return isBelow(shm, mount.Target) })
	if ipc := m.settings().IPC; !covered && len(m.plan.Container.VolumesFrom) == 0 && (ipc == topology.Namespace{} || ipc.Mode == "private") {
		dirs = append(dirs, shm)
	}
	return dirs
}
