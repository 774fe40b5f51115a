package machines

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// OutOfMemory names each machine on which the kernel has killed a process for
// want of memory, which otherwise shows only as status 137. It is nil if there
// is none among those that can be asked.
func (l *Lab) OutOfMemory(ctx context.Context) error {
	errs := make([]error, len(l.machines))
	_ = l.all(func(i int, m *Machine) error { // errs has them all
		if u, err := m.reach(); err == nil && m.hasKilledForMemory(ctx, u) {
			errs[i] = errors.New(topology.Problem{
				Pos: m.plan.Pos, Message: fmt.Sprintf("the machine %s ran out of memory, and the kernel killed a process there", m.plan.Name), Fix: m.memoryFix(),
			}.String())
		}
		return nil
	})
	return errors.Join(errs...)
}

func (m *Machine) hasKilledForMemory(ctx context.Context, u *uptime) bool {
	kills, err := wire.CountMemoryKills.Call(ctx, u.conn, false)
	return err == nil && kills > 0
}

// starvation words a want of memory as the cause of an end.
func (m *Machine) starvation() string { return "it ran out of memory; " + m.memoryFix() }

func (m *Machine) memoryFix() string {
	if limit := m.plan.Container.Limits.Memory; limit > 0 {
		return fmt.Sprintf("raise its memory limit of %d MiB, or have it use less", limit>>20)
	}
	return "give the daemon's host more memory, or run less at once"
}

// whyKilled asks the daemon about a container that SIGKILL has ended.
func (m *Machine) whyKilled() string {
	ctx, cancel := context.WithTimeout(m.lab.life, 5*time.Second)
	defer cancel()
	switch starved, err := m.lab.client.RanOutOfMemory(ctx, m.container); {
	case starved:
		return m.starvation()
	case err != nil:
		return "its container was killed, from outside or for want of memory"
	}
	return "its container was killed from outside"
}
