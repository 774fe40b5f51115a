package lab

import (
	"context"

	"github.com/twomachine/twomachine/internal/lab/network"
)

// Move gives new addresses to a machine, and so to every machine that shares its network namespace.
func (l *Lab) Move(ctx context.Context, name string) error {
	if err := network.CheckMove(l.Plan, name); err != nil {
		return err
	}
	keeper := l.Shared.Keepers.Of(l.Machine(name).Spec)
	return l.Machine(keeper.Name()).Move(ctx, func(ctx context.Context) error { return l.links.Relocate(ctx, keeper) })
}
