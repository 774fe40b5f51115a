package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// subnetTries bounds the search for a free subnet. The search is random, because
// other processes may be searching too.
const subnetTries = 50

// A network is one that the lab's machines can join.
type network struct {
	name    string // the daemon's
	subnets []topology.Subnet
	taken   map[netip.Addr]bool
}

// createNetworks makes the networks that a machine is on, and gives every
// machine its addresses. Choosing them here keeps the daemon from handing one
// machine the address that is pinned for another, and lets host keys be pinned
// to addresses before any machine has started.
func (s *Set) createNetworks(ctx context.Context, t *topology.Topology) error {
	networks := map[string]*network{}
	for _, plan := range t.Networks {
		used := func(m topology.Machine) bool {
			return slices.ContainsFunc(m.Networks, func(a topology.Attachment) bool { return a.Network == plan.Name })
		}
		if !slices.ContainsFunc(t.Machines, used) {
			continue
		}
		n, err := s.createNetwork(ctx, plan)
		if err != nil {
			return err
		}
		networks[plan.Name] = n
	}
	attachments := map[string][]topology.Attachment{}
	for _, m := range t.Machines {
		for _, a := range m.Networks {
			n := networks[a.Network]
			a.Network, a.Aliases = n.name, append([]string{m.Name}, a.Aliases...)
			a.IPv4, a.IPv6 = s.Moves.Addr(a.IPv4), s.Moves.Addr(a.IPv6)
			n.taken[a.IPv4], n.taken[a.IPv6] = true, true
			attachments[m.Name] = append(attachments[m.Name], a)
		}
	}
	for _, m := range t.Machines {
		for i := range attachments[m.Name] {
			a, n := &attachments[m.Name][i], networks[m.Networks[i].Network]
			a.IPv4, a.IPv6 = n.assign(a.IPv4, netip.Addr.Is4), n.assign(a.IPv6, netip.Addr.Is6)
			s.networks[n.name] = n
		}
	}
	s.Attachments = attachments
	return nil
}

// assign returns pinned if that is valid, or else a free address of the family. If
// none is free it returns the zero address, and the daemon chooses or refuses.
func (n *network) assign(pinned netip.Addr, family func(netip.Addr) bool) netip.Addr {
	for _, s := range n.subnets {
		if pinned.IsValid() || !family(s.Prefix.Addr()) {
			continue
		}
		base, within := s.Prefix.Masked().Addr(), cmp.Or(s.Range, s.Prefix).Masked()
		gateway := cmp.Or(s.Gateway, base.Next())
		for addr := within.Addr().Next(); within.Contains(addr) && s.Prefix.Contains(addr.Next()); addr = addr.Next() {
			if addr != gateway && !n.taken[addr] {
				n.taken[addr] = true
				return addr
			}
		}
	}
	return pinned
}

func (s *Set) createNetwork(ctx context.Context, plan topology.Network) (*network, error) {
	n := &network{name: s.Name + "-" + plan.Name, taken: map[netip.Addr]bool{}}
	if plan.External != "" {
		n.name = plan.External
		known, err := s.client.Subnets(ctx)
		if _, found := known[n.name]; err == nil && !found {
			err = unavailable.At(topology.Problem{
				Pos: plan.Pos, Message: "the daemon has no network " + n.name, Fix: "create it with docker network create, or remove external",
			})
		}
		return n, err
	}
	pool, err := addressPool()
	if err != nil {
		return nil, err
	}
	var avoid []netip.Prefix
	if s.client.IsLocal() {
		avoid = hostSubnets()
	}
	var moved spec.Moves
	for range subnetTries {
		attempt := plan
		attempt.Subnets = fillSubnets(plan, moved, pool)
		err := docker.ErrOverlap
		if !slices.ContainsFunc(attempt.Subnets, func(sub topology.Subnet) bool { return slices.ContainsFunc(avoid, sub.Prefix.Overlaps) }) {
			err = s.client.CreateNetwork(ctx, n.name, attempt, spec.Labels(s.Name, ""))
		}
		if !errors.Is(err, docker.ErrOverlap) {
			n.subnets, s.Moves = attempt.Subnets, append(s.Moves, moved...)
			s.warnOfMoves(ctx, plan, moved)
			return n, err
		}
		moved = nil
		for _, pinned := range plan.Subnets {
			if pinned.Prefix.Bits() < widePool.Bits()+3 {
				return nil, unavailable.At(topology.Problem{
					Pos: plan.Pos, Fix: "pin a smaller subnet under ipam, or none",
					Message: fmt.Sprintf("the ipam subnet %s of the network %s overlaps %s, and is too large to move",
						pinned.Prefix, plan.Name, s.userOf(ctx, pinned.Prefix)),
				})
			}
			moved = append(moved, spec.Move{From: pinned.Prefix, To: randomSubnet(poolFor(pinned.Prefix, pool), pinned.Prefix.Bits())})
		}
	}
	return nil, unavailable.Errorf("run twomachine prune, or set "+poolVariable+" to a range that is free",
		"found no free subnet for the network %s in %s", plan.Name, pool)
}

func poolFor(subnet, pool netip.Prefix) netip.Prefix {
	if subnet.Addr().Is6() {
		return ipv6Pool
	}
	return pool
}

// fillSubnets moves the pinned subnets, and picks one for each family that has
// none. The gateway is always stated, since the daemon's choice is not the same
// in every version.
func fillSubnets(plan topology.Network, moved spec.Moves, pool netip.Prefix) []topology.Subnet {
	var subnets []topology.Subnet
	var has4, has6 bool
	for _, s := range plan.Subnets {
		subnets = append(subnets, topology.Subnet{Prefix: moved.Prefix(s.Prefix), Gateway: moved.Addr(s.Gateway)})
		if s.Range.IsValid() {
			subnets[len(subnets)-1].Range = moved.Prefix(s.Range)
		}
		has4, has6 = has4 || s.Prefix.Addr().Is4(), has6 || s.Prefix.Addr().Is6()
	}
	if !has4 {
		subnets = append(subnets, topology.Subnet{Prefix: randomSubnet(pool, labBits)})
	}
	if !has6 && plan.IPv6 {
		subnets = append(subnets, topology.Subnet{Prefix: randomSubnet(ipv6Pool, 64)})
	}
	for i := range subnets {
		subnets[i].Gateway = cmp.Or(subnets[i].Gateway, subnets[i].Prefix.Masked().Addr().Next())
	}
	return subnets
}

func (s *Set) warnOfMoves(ctx context.Context, plan topology.Network, moved spec.Moves) {
	for _, m := range moved {
		s.Warnings = append(s.Warnings, topology.Problem{
			Pos: plan.Pos,
			Message: fmt.Sprintf("the ipam subnet %s of the network %s overlaps %s, so this lab uses %s; "+
				"addresses in the Compose file move with it",
				m.From, plan.Name, s.userOf(ctx, m.From), m.To),
			Fix: "in images and scenarios, use a machine's name or $NAME_addr rather than its address",
		})
	}
}

// userOf names what uses a subnet.
func (s *Set) userOf(ctx context.Context, subnet netip.Prefix) string {
	known, _ := s.client.Subnets(ctx) // without them, the answer is only less precise
	for name, prefixes := range known {
		if slices.ContainsFunc(prefixes, subnet.Overlaps) {
			return "the network " + name
		}
	}
	return "a network that is in use"
}
