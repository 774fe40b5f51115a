package lab

import (
	"context"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/machine"
	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/topology"
)

// Move gives new addresses to a machine, and so to every machine that shares its network namespace.
func (l *Lab) Move(ctx context.Context, name string) error {
	if err := network.CheckMove(l.Plan, name); err != nil {
		return err
	}
	keeper := l.Shared.Keepers.Of(l.Machine(name).Spec)
	moved := l.Machine(keeper.Name())
	if err := moved.Move(ctx, func(ctx context.Context) error { return l.links.Relocate(ctx, keeper) }); err != nil {
		return err
	}
	return l.each(func(client *machine.Machine) error {
		if moved.Spec.Plan.Role != topology.Engine || !client.Spec.Plan.Role.HasLogin() {
			return nil
		}
		for _, f := range moved.Spec.FilesForAddress(client.Spec, moved.Addresses().Addr) {
			_, _ = machine.Call(ctx, client, wire.AddFile, f) // a client that is down, or whose home cannot be written, goes without
		}
		return nil
	})
}
