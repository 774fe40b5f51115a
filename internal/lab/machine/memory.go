package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// killedStatus is the exit status of a process that SIGKILL has ended.
const killedStatus = 128 + 9

// OutOfMemory returns an error if the machine can be asked, and the kernel has killed a process there for want of memory.
func OutOfMemory(ctx context.Context, m *Machine) error {
	b, err := m.reach()
	if err != nil || !b.hasKilledForMemory(ctx) {
		return nil //nolint:nilerr // a machine that is down has nothing to tell
	}
	plan := m.Spec.Plan
	message := fmt.Sprintf("the machine %s ran out of memory, and the kernel killed a process there", plan.Name)
	return errors.New(topology.Problem{Pos: plan.Pos, Message: message, Fix: memoryFix(plan)}.String())
}

func (b *boot) hasKilledForMemory(ctx context.Context) bool {
	kills, err := wire.CountMemoryKills.Call(ctx, b.conn, false)
	return err == nil && kills > 0
}

func outOfMemory(plan *topology.Machine) string { return "it ran out of memory; " + memoryFix(plan) }

func memoryFix(plan *topology.Machine) string {
	if limit := plan.Container.Limits.Memory; limit > 0 {
		return fmt.Sprintf("raise its memory limit of %d MiB, or have it use less", limit>>20)
	}
	return "give the daemon's host more memory, or run less at once"
}

// whyKilled asks the daemon about a container that SIGKILL has ended.
func (m *Machine) whyKilled() string {
	ctx, cancel := context.WithTimeout(m.lab.Life, 5*time.Second)
	defer cancel()
	ranOut, err := m.lab.Client.RanOutOfMemory(ctx, m.container.Name)
	switch {
	case ranOut:
		return outOfMemory(m.Spec.Plan)
	case err != nil:
		return "its container was killed, from outside or for want of memory"
	}
	return "its container was killed from outside"
}
