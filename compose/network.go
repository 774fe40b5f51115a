package compose

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/twomachine/twomachine/topology"
)

const defaultNetwork = "default"

// joinNetworks fills the plan's networks, or the namespace that it shares.
func (s *service) joinNetworks() {
	c, m := &s.config, &s.plan
	names := c.NetworksByPriority()
	switch mode := c.NetworkMode; {
	case mode != "" && len(names) > 0:
		s.refuse(s.at("network_mode"), "keep one of the two", "%s has both network_mode and networks", s.name)
	case mode == "none" || strings.HasPrefix(mode, types.ServicePrefix):
		m.Container.Network = s.namespace("network_mode", mode)
		for _, key := range []string{"ports", "mac_address", "container_name"} {
			if n := s.find(key); n != nil {
				s.warn(n.pos, "remove it, or move it to a service with a network", "%s is ignored: %s has no network of its own", key, s.name)
			}
		}
		m.Ports = nil
		return
	case mode != "":
		s.warn(s.at("network_mode"), "remove it, and reach other machines by name",
			"network_mode %s is ignored: %s joins the default network, so that labs never collide", mode, s.name)
	}
	if len(names) == 0 {
		names = []string{defaultNetwork}
	}
	for i, name := range names {
		written := *cmp.Or(c.Networks[name], &types.ServiceNetworkConfig{})
		if i == 0 {
			written.MacAddress = cmp.Or(written.MacAddress, c.MacAddress)
		}
		s.useNetwork(name)
		m.Networks = append(m.Networks, s.attachment(name, written))
	}
}

func (s *service) attachment(network string, written types.ServiceNetworkConfig) topology.Attachment {
	a := topology.Attachment{Network: network, MAC: written.MacAddress}
	for _, alias := range append(written.Aliases, s.config.ContainerName) {
		s.addAlias(&a, alias)
	}
	a.IPv4 = s.fixedAddress(network, "ipv4_address", written.Ipv4Address)
	a.IPv6 = s.fixedAddress(network, "ipv6_address", written.Ipv6Address)
	if _, err := net.ParseMAC(a.MAC); err != nil && a.MAC != "" {
		s.refuse(cmp.Or(s.find("networks", network, "mac_address"), s.find("mac_address")).pos,
			"write six pairs of digits, such as 02:42:ac:11:00:02", "%q is not a MAC address", a.MAC)
	}
	return a
}

func (s *service) addAlias(a *topology.Attachment, alias string) {
	if alias != "" && alias != s.name && !slices.Contains(a.Aliases, alias) {
		a.Aliases = append(a.Aliases, alias)
	}
}

func (s *service) fixedAddress(network, key, written string) netip.Addr {
	pos := s.at("networks", network, key)
	addr := s.address(pos, written)
	i := slices.IndexFunc(s.topology.Networks, func(n topology.Network) bool { return n.Name == network })
	switch {
	case !addr.IsValid():
	case addr.Is4() != (key == "ipv4_address"):
		s.refuse(pos, "use the key for the other version of IP", "%s cannot be an %s", addr, key)
	case i >= 0 && s.topology.Networks[i].External == "":
		s.checkInSubnet(addr, s.topology.Networks[i], pos)
	}
	return addr
}

func (s *service) checkInSubnet(addr netip.Addr, network topology.Network, pos topology.Pos) {
	fix := "add a subnet that holds it under the network's ipam.config"
	for _, sub := range network.Subnets {
		if !sub.Prefix.IsValid() || sub.Prefix.Contains(addr) { // an invalid subnet has already been reported
			return
		}
		if sub.Prefix.Addr().Is4() == addr.Is4() {
			fix = "choose an address in " + sub.Prefix.String() + ", or add a subnet under the network's ipam.config"
		}
	}
	s.refuse(pos, fix, "%s is in no subnet of the network %s", addr, network.Name)
}

// checkResolver refuses name servers and extra hosts that are not addresses.
func (s *service) checkResolver() {
	for _, server := range s.config.DNS {
		s.address(s.itemAt(hasText(server), "dns"), server)
	}
	s.checkHosts(s.config.ExtraHosts, "extra_hosts")
	if b := s.config.Build; b != nil {
		s.checkHosts(b.ExtraHosts, "build", "extra_hosts")
	}
}

func (s *service) checkHosts(hosts types.HostsList, path ...string) {
	const gateway = "host-gateway"
	for host, addresses := range hosts {
		for _, written := range addresses {
			if written == gateway || net.ParseIP(written) != nil {
				continue
			}
			pos := s.itemAt(func(n *node) bool {
				rest, ok := strings.CutPrefix(n.text(), host)
				return n.key == host || n.key == "" && ok && strings.IndexAny(rest, ":=") == 0 && strings.Contains(rest, written)
			}, path...)
			s.refuse(pos, suggest(written, []string{gateway}, "write one such as 10.5.0.2 or fd00::2, or "+gateway),
				"the extra host %s has %q, which is not an IP address", host, written)
		}
	}
}

func (s *service) address(pos topology.Pos, written string) netip.Addr {
	addr, err := netip.ParseAddr(written)
	if err != nil && written != "" {
		s.refuse(pos, "write one such as 10.5.0.2 or fd00::2", "%q is not an IP address", written)
	}
	return addr
}

func (s *service) prefix(pos topology.Pos, written string) netip.Prefix {
	prefix, err := netip.ParsePrefix(written)
	if err != nil && written != "" {
		s.refuse(pos, "write one such as 10.5.0.0/24", "%q is not a range of addresses", written)
	}
	return prefix.Masked()
}

func (s *service) useNetwork(name string) {
	if name == defaultNetwork && s.project.entry("networks", name) == nil {
		if !slices.ContainsFunc(s.topology.Networks, func(n topology.Network) bool { return n.Name == name }) {
			s.topology.Networks = append(s.topology.Networks, topology.Network{Name: name, Pos: s.plan.Pos})
		}
		return
	}
	e, first := s.use("networks", name, s.mention(name, "networks"))
	if !first {
		return
	}
	n := s.resources[e].Networks[name]
	network := topology.Network{
		Name: name, External: s.externalName(e, n.External, n.Name), Internal: n.Internal, IPv6: n.EnableIPv6 != nil && *n.EnableIPv6,
		DriverOpts: n.DriverOpts, Labels: n.Labels, Subnets: s.subnets(e, n.Ipam.Config), Pos: s.shown(e.pos),
	}
	for _, key := range []string{"driver_opts", "ipam", "internal", "enable_ipv6", "labels"} {
		if written := e.find(key); written != nil && n.External {
			s.warn(written.pos, "remove it, or remove external", "%s is ignored: the external network %s is used as it is", key, name)
		}
	}
	if n.Driver != "" && n.Driver != "bridge" {
		network.DriverOpts = nil
		s.warn(e.at("driver"), "remove it, or make the network yourself and mark it external",
			"the driver %s and any driver_opts are ignored: the network %s becomes a bridge", n.Driver, name)
	}
	s.topology.Networks = append(s.topology.Networks, network)
}

func (s *service) subnets(e *entry, pools []*types.IPAMPool) []topology.Subnet {
	at := func(written string) topology.Pos {
		for _, l := range slices.Backward(e.layers) {
			for _, pool := range l.child("ipam", "config").live() {
				if i := slices.IndexFunc(pool.children, func(n *node) bool { return n.text() == written }); i >= 0 {
					return pool.children[i].pos
				}
			}
		}
		return e.at("ipam", "config")
	}
	var subnets []topology.Subnet
	for _, p := range pools {
		if p.Subnet == "" {
			s.warn(e.at("ipam", "config"), "add subnet:", "an ipam.config item of %s is ignored: it has no subnet", e.name)
			continue
		}
		subnets = append(subnets, topology.Subnet{
			Prefix: s.prefix(at(p.Subnet), p.Subnet), Gateway: s.address(at(p.Gateway), p.Gateway), Range: s.prefix(at(p.IPRange), p.IPRange),
		})
	}
	return subnets
}

// applyLinks makes each SERVICE:ALIAS under links an alias of that service, on
// the networks that the two share.
func (s *service) applyLinks() {
	for _, link := range s.config.Links {
		name, alias, _ := strings.Cut(link, ":")
		i := slices.IndexFunc(s.services, func(other *service) bool { return other.name == name })
		if i < 0 {
			continue
		}
		target, shared := s.services[i], false
		for j := range target.plan.Networks {
			a := &target.plan.Networks[j]
			if slices.ContainsFunc(s.plan.Networks, func(own topology.Attachment) bool { return own.Network == a.Network }) {
				target.addAlias(a, alias)
				shared = true
			}
		}
		if !shared {
			s.warn(s.mention(name, "links"), "put both on one network", "the link does not let %s reach %s: they share no network", s.name, name)
		}
	}
}
