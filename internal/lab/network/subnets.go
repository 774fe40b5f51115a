package network

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// The daemon's own pools hold only 30 networks for all its users, so labs take
// theirs from a range of their own. A /25 has room for the largest lab.
const (
	poolVariable = "TWOMACHINE_SUBNETS"
	defaultPool  = "10.213.0.0/16"
	labBits      = 25
)

var (
	widePool = netip.MustParsePrefix("10.128.0.0/9")
	ipv6Pool = netip.MustParsePrefix("fd00::/8")
)

func addressPool() (netip.Prefix, error) {
	text := cmp.Or(os.Getenv(poolVariable), defaultPool)
	pool, err := netip.ParsePrefix(text)
	if err != nil || !pool.Addr().Is4() || pool.Bits() > labBits {
		return pool, topology.Problems{{
			Message: fmt.Sprintf("%s is %q, which is not an IPv4 range of /%d or more", poolVariable, text, labBits),
			Fix:     "use one such as " + defaultPool,
		}}
	}
	return pool.Masked(), nil
}

// randomSubnet picks a subnet of the given length, within pool if it has room.
func randomSubnet(pool netip.Prefix, bits int) netip.Prefix {
	if pool.Addr().Is4() && bits < min(pool.Bits()+4, labBits) {
		pool = widePool
	}
	random := make([]byte, pool.Addr().BitLen()/8)
	_, _ = rand.Read(random) // it never fails
	addr, _ := netip.AddrFromSlice(random)
	return netip.PrefixFrom(spec.WithPrefix(pool, addr), bits).Masked()
}

// hostSubnets lists the ranges that this host's interfaces are on.
func hostSubnets() []netip.Prefix {
	var subnets []netip.Prefix
	addrs, _ := net.InterfaceAddrs() // then there is none to avoid
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			subnets = append(subnets, prefix.Masked())
		}
	}
	return subnets
}
