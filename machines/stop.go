package machines

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// defaultGrace is short: a lab's disks are thrown away, so there is little to wait for.
const defaultGrace = 2 * time.Second

// Stop ends each machine's own command as Compose would, dependents first: it
// runs the pre_stop hooks, sends the stop signal and waits out the grace period,
// which is 2 s unless the topology gives one. The lab must still be closed.
func (l *Lab) Stop(ctx context.Context) error {
	if err := l.thawAll(ctx); err != nil {
		return err
	}
	stopped := map[string]*stage{}
	for _, m := range l.machines {
		stopped[m.plan.Name] = newStage()
	}
	return l.all(func(_ int, m *Machine) error {
		defer stopped[m.plan.Name].finish(nil)
		for _, other := range l.machines {
			if slices.ContainsFunc(other.plan.DependsOn, func(dep topology.Dependency) bool { return dep.Machine == m.plan.Name }) {
				<-stopped[other.plan.Name].done
			}
		}
		return m.stop(ctx)
	})
}

func (m *Machine) stop(ctx context.Context) error {
	u, err := m.reach()
	if err != nil || u.completed.isOver() {
		return nil //nolint:nilerr // a machine that is down has no command to stop
	}
	m.touched.Store(true)
	u.stopping.Store(true)
	if err := m.runHooks(ctx, "pre_stop", m.command.PreStop); err != nil {
		return err
	}
	grace := cmp.Or(m.command.StopGrace, defaultGrace)
	if !m.command.PID1 {
		_, err := call(ctx, m, wire.Stop, wire.StopRequest{Signal: m.command.StopSignal, Grace: grace})
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if m.lab.client.Signal(ctx, m.container, m.command.StopSignal) == nil {
		_ = u.completed.await(ctx) // what outstays its grace goes with the container
	}
	return nil
}
