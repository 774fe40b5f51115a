package links

import (
	"context"
	"maps"
	"slices"

	"github.com/twomachine/twomachine/internal/lab/network"
)

// Relocate tells the peers of a keeper's machine where that machine is, or is about to be.
func (s *Set) Relocate(ctx context.Context, moved *network.Keeper) error {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.links))
	s.mu.Unlock()
	for _, k := range all {
		if !slices.Contains(k.ends[:], moved) {
			continue
		}
		if err := k.relocate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (k *Link) relocate(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.ready { // it will locate its ends when it is opened
		return nil
	}
	ctx, cancel := network.Uninterrupted(ctx)
	defer cancel()
	return k.locate(ctx)
}
