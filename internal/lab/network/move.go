package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// Locate returns where the machine of a keeper that has been opened is now.
func (k *Keeper) Locate(ctx context.Context) (wire.Location, error) {
	var coming []netip.Addr
	if addrs := k.coming.Load(); addrs != nil {
		coming = *addrs
	}
	return Call(ctx, k, wire.Locate, coming)
}

// Move gives the machine new addresses on all its networks. The daemon does that, so its name server follows.
// announce is called before the change and after it, to tell the machine's peers what [Keeper.Locate] returns.
// Once Move has begun, ctx does not stop it. Calls for one keeper must not overlap.
func (k *Keeper) Move(ctx context.Context, announce func(context.Context) error) error {
	if _, err := k.Open(ctx); err != nil {
		return err
	}
	// This makes the keeper remember the present addresses, for links that are opened later.
	if _, err := k.Locate(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	attachments, addrs, err := k.keeper.set.reassign(k.Name())
	if err != nil {
		return err
	}
	k.coming.Store(&addrs)
	err = announce(ctx)
	if err == nil {
		err = k.rejoin(ctx, attachments)
	}
	k.coming.Store(nil)
	if err != nil {
		return err
	}
	return announce(ctx)
}

func (k *Keeper) rejoin(ctx context.Context, attachments []topology.Attachment) error {
	k.lab.calls.RLock()
	defer k.lab.calls.RUnlock()
	if k.lab.life.Err() != nil {
		return context.Cause(k.lab.life)
	}
	if err := k.keeper.set.client.Rejoin(ctx, k.machine.NetworkContainer(), attachments); err != nil {
		err = fmt.Errorf("moving %s: %w", k.Name(), err)
		k.keeper.set.fail(err) // the machine may be on none of its networks
		return err
	}
	return nil
}

// reassign returns a machine's attachments with addresses that no machine has had, and a list of those addresses.
// After that, the set cannot be restored.
func (s *Set) reassign(machine string) (attachments []topology.Attachment, addrs []netip.Addr, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moved = machine
	for _, a := range s.Attachments[machine] {
		n, hadIPv6 := s.networks[a.Network], a.IPv6.IsValid()
		a.IPv4, a.IPv6 = n.assign(netip.Addr{}, netip.Addr.Is4), n.assign(netip.Addr{}, netip.Addr.Is6)
		if !a.IPv4.IsValid() || hadIPv6 && !a.IPv6.IsValid() {
			return nil, nil, fmt.Errorf("cannot move %s, since the network %s has no unused address left; pin a larger subnet under ipam",
				machine, a.Network)
		}
		attachments, addrs = append(attachments, a), append(addrs, a.IPv4, a.IPv6)
	}
	return attachments, slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return !addr.IsValid() }), nil
}

func (s *Set) movedMachine() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.moved
}
