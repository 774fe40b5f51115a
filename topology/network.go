package topology

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A Network is a bridge that is new for each lab, unless External names one
// that the daemon already has.
type Network struct {
	Name     string
	External string
	// An Internal network has no outside access.
	Internal bool
	IPv6     bool
	// Subnets are the fixed address ranges from the file. If there are none, the lab picks a range.
	Subnets    []Subnet
	DriverOpts map[string]string
	Labels     map[string]string
	Pos        Pos
}

// A Subnet is a pinned range of addresses.
type Subnet struct {
	Prefix netip.Prefix
	// Gateway and Range, the part handed out to machines, are optional.
	Gateway netip.Addr
	Range   netip.Prefix
}

// An Attachment joins a machine to a network, where it answers to its own
// name and to Aliases. The addresses are optional.
type Attachment struct {
	Network    string
	Aliases    []string
	IPv4, IPv6 netip.Addr
	MAC        string
}

// A Port of a machine is published on a free loopback port of the daemon's host.
type Port struct {
	Number   int
	Protocol string
}

// Peers lists the machines that share a network with the named one.
func (t *Topology) Peers(name string) []string {
	var peers []string
	mine := t.Attachments(name)
	for _, other := range t.Machines {
		shares := func(a Attachment) bool {
			return slices.ContainsFunc(mine, func(b Attachment) bool { return a.Network == b.Network })
		}
		if other.Name != name && slices.ContainsFunc(t.Attachments(other.Name), shares) {
			peers = append(peers, other.Name)
		}
	}
	return peers
}

// Logins lists the other engines that the named machine can ssh to directly.
func (t *Topology) Logins(name string) []string {
	if m := t.Machine(name); m == nil || !m.Role.HasLogin() {
		return nil
	}
	return slices.DeleteFunc(t.Peers(name), func(peer string) bool { return t.Machine(peer).Role != Engine })
}

// Attachments lists the networks that the named machine is on, directly or through another machine's network namespace.
func (t *Topology) Attachments(name string) []Attachment {
	if m := t.namespaceOwner(name); m != nil {
		return m.Networks
	}
	return nil
}

func (t *Topology) namespaceOwner(name string) *Machine {
	m := t.Machine(name)
	for range t.Machines { // bounded, in case namespaces refer to each other
		if m == nil || m.Container.Network.Machine == "" {
			break
		}
		m = t.Machine(m.Container.Network.Machine)
	}
	return m
}

// CheckLink returns nil if two machines have a link between them that a fault
// can act on, and otherwise [Problems] with no position.
func (t *Topology) CheckLink(a, b string) error {
	refuse := func(fix, format string, args ...any) error {
		return Problems{{Message: fmt.Sprintf(format, args...), Fix: fix}}
	}
	for _, name := range []string{a, b} {
		if t.Machine(name) == nil {
			return refuse("use one of: "+strings.Join(t.Names(), ", "), "unknown machine %q", name)
		}
	}
	switch peers := t.Peers(a); {
	case a == b:
		return refuse("name the machine at the other end", "%s has no link to itself", a)
	case t.namespaceOwner(a) == t.namespaceOwner(b):
		return refuse("remove network_mode, and put both on one network",
			"%s and %s share a network namespace, so no link lies between them", a, b)
	case len(peers) == 0:
		return refuse("put both on one network", "%s and %s share no network", a, b)
	case !slices.Contains(peers, b):
		return refuse("put both on one network, or name one that "+a+" reaches: "+strings.Join(peers, ", "), "%s and %s share no network", a, b)
	}
	return nil
}
