package machine

import (
	"context"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// UpdateSecrets tells the agent what the machine's own command may not print.
// A frozen machine is told when it thaws, and one with no agent when it boots.
func (m *Machine) UpdateSecrets(ctx context.Context) error {
	s, b := m.current()
	if s == frozen || b.life.Err() != nil {
		return nil
	}
	_, err := wire.GuardLog.Call(ctx, b.conn, m.lab.Leaks.ForbiddenInOutput(m.Name()))
	return m.UnlessDown(m.explain(ctx, b, err))
}

// FindLeaks searches the machine's log, and the files that have changed within age, and tells the lab's guard what it finds.
func FindLeaks(ctx context.Context, m *Machine, age time.Duration) error {
	req := wire.LeakSearch{Age: age, Skip: m.Spec.NotSearched, Secrets: m.lab.Leaks.ForbiddenInFiles(m.Name())}
	s, b := m.current()
	if m.init.hasExited() {
		if len(req.Secrets) > 0 && s == crashed {
			m.lab.Warn(topology.Problem{
				Pos: m.Spec.Plan.Pos, Message: m.Name() + " is down, so its files were not searched for credentials", Fix: "boot it before the end",
			})
		}
		return nil
	}
	found, err := wire.FindLeaks.Call(ctx, b.conn, req)
	for _, warning := range m.lab.Leaks.Record(m.Name(), found) {
		m.lab.Warn(warning)
	}
	return m.explain(ctx, b, err)
}
