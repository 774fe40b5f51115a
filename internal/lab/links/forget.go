package links

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/network"
)

// Forget loses every packet of the TCP connections that are open now. It fails if there is none.
func (k *Link) Forget(ctx context.Context) error {
	if err := cmp.Or(k.needQueue("forget"), context.Cause(ctx)); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	ctx, cancel := network.Uninterrupted(ctx)
	defer cancel()
	if err := k.locate(ctx); err != nil {
		return err
	}
	var open [2][]wire.Connection
	err := k.both(func(i int, end *network.Keeper) (err error) {
		open[i], err = network.Call(ctx, end, wire.ListConnections, k.peer(i))
		return err
	})
	if err != nil {
		return err
	}
	if len(open[0])+len(open[1]) == 0 {
		return fmt.Errorf("there is nothing to forget, since no TCP connection is open between %s and %s; "+
			"open one first, and wait until it has answered", k.ends[0].Name(), k.ends[1].Name())
	}
	// Each end gets both lists, since a connection that is being opened or closed is in only one.
	return k.both(func(i int, end *network.Keeper) error {
		all := slices.Clone(open[i])
		for _, c := range open[1-i] {
			all = append(all, wire.Connection{Local: c.Remote, Remote: c.Local})
		}
		k.faults[i].Forgetting = true
		_, err := network.Call(ctx, end, wire.Forget, wire.Forgotten{Peer: k.peer(i), Connections: all})
		return err
	})
}
