package machine

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/twomachine/twomachine/topology"
)

// Addresses say where a machine can be reached.
type Addresses struct {
	// Addr is the address on the first of its networks.
	Addr  netip.Addr
	Ports map[topology.Port]netip.AddrPort
}

// Addresses returns the present ones. They are zero for a machine that has no network of its own.
func (m *Machine) Addresses() Addresses {
	if known := m.addresses.Load(); known != nil {
		return *known
	}
	return Addresses{}
}

// findAddresses asks the daemon for the address and the published ports, if it has chosen any.
func (m *Machine) findAddresses(ctx context.Context) error {
	if len(m.Spec.Attachments) == 0 {
		return nil
	}
	if planned := m.Spec.Attachments[0].IPv4; len(m.Spec.Plan.Ports) == 0 && planned.IsValid() {
		m.addresses.Store(&Addresses{Addr: planned})
		return nil
	}
	return m.inspectAddresses(ctx)
}

func (m *Machine) inspectAddresses(ctx context.Context) error {
	found, err := m.lab.Client.Addresses(ctx, m.Spec.NetworkContainer())
	if err != nil {
		return fmt.Errorf("%s: %w", m.Name(), err)
	}
	m.addresses.Store(&Addresses{Addr: found.ByNetwork[m.Spec.Attachments[0].Network], Ports: found.Published})
	return nil
}

// Move gives new addresses to a machine that owns its network namespace. announce is as for [network.Keeper.Move].
func (m *Machine) Move(ctx context.Context, announce func(context.Context) error) error {
	m.power.Lock()
	defer m.power.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.MarkUsed()
	if err := m.lab.Keepers.Of(m.Spec).Move(ctx, announce); err != nil {
		return err
	}
	return m.inspectAddresses(context.WithoutCancel(ctx))
}
