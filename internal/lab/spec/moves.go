package spec

import (
	"net/netip"
	"regexp"
	"slices"
)

// A Move takes a pinned subnet that is in use to a free one of the same size.
type Move struct{ From, To netip.Prefix }

// Moves are those of one lab.
type Moves []Move

// Addr returns where an address has moved to.
func (ms Moves) Addr(addr netip.Addr) netip.Addr {
	for _, m := range ms {
		if m.From.Contains(addr) {
			return WithPrefix(m.To, addr)
		}
	}
	return addr
}

// Prefix returns where a range of addresses has moved to.
func (ms Moves) Prefix(p netip.Prefix) netip.Prefix {
	return netip.PrefixFrom(ms.Addr(p.Addr()), p.Bits())
}

var addressLike = regexp.MustCompile(`\b\d+(\.\d+){3}\b|\b[[:xdigit:]]{4}(:[[:xdigit:]]{0,4}){2,7}`)

// Text rewrites the addresses that a setting mentions.
func (ms Moves) Text(s string) string {
	if len(ms) == 0 {
		return s
	}
	return addressLike.ReplaceAllStringFunc(s, func(word string) string {
		if addr, err := netip.ParseAddr(word); err == nil && ms.Addr(addr) != addr {
			return ms.Addr(addr).String()
		}
		return word
	})
}

// Texts is Text for each of a list. It keeps the difference between a nil list and an empty one.
func (ms Moves) Texts(list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = ms.Text(list[i])
	}
	return list
}

// WithPrefix returns the address that has the leading bits of prefix and the other bits of addr.
func WithPrefix(prefix netip.Prefix, addr netip.Addr) netip.Addr {
	head, out := prefix.Addr().AsSlice(), addr.AsSlice()
	for i := range prefix.Bits() {
		bit := byte(0x80) >> (i % 8)
		out[i/8] = out[i/8]&^bit | head[i/8]&bit
	}
	joined, _ := netip.AddrFromSlice(out)
	return joined
}
