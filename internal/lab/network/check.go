package network

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/topology"
)

// CheckMove returns [topology.Problems] if the named machine cannot be given new addresses.
func CheckMove(t *topology.Topology, name string) error {
	refuse := func(fix, format string, args ...any) error {
		return topology.Problems{{Message: fmt.Sprintf(format, args...), Fix: fix}}
	}
	if t.Machine(name) == nil {
		return refuse(hint.Choose(name, t.Names()), "unknown machine %q", name)
	}
	networks := networksOf(t, name)
	if len(networks) == 0 {
		return refuse("put it on a network", "cannot move %s, which is on no network", name)
	}
	for _, n := range networks {
		if n.External != "" {
			return refuse("take it off that network, or remove external",
				"cannot move %s, since the lab does not choose the addresses of the external network %s", name, n.Name)
		}
	}
	return nil
}

// LargestPacket returns the largest MTU of the networks that two machines share, or 0 if the topology does not tell.
func LargestPacket(t *topology.Topology, a, b string) (largest int) {
	const usual = 1500
	for _, n := range networksOf(t, a) {
		if !slices.ContainsFunc(networksOf(t, b), func(other topology.Network) bool { return other.Name == n.Name }) {
			continue
		}
		if n.External != "" {
			return 0
		}
		mtu, err := strconv.Atoi(n.DriverOpts["com.docker.network.driver.mtu"])
		if err != nil {
			mtu = usual
		}
		largest = max(largest, mtu)
	}
	return largest
}

// networksOf returns the networks of the namespace that a machine uses.
func networksOf(t *topology.Topology, name string) []topology.Network {
	m := t.Machine(name)
	for range t.Machines { // which bounds a cycle
		if owner := t.Machine(m.Container.Network.Machine); owner != nil {
			m = owner
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Networks), func(n topology.Network) bool {
		return !slices.ContainsFunc(m.Networks, func(a topology.Attachment) bool { return a.Network == n.Name })
	})
}
