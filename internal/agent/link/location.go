//go:build linux

package link

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// loopbackIndex is the index of the loopback interface in every network namespace.
const loopbackIndex = 1

func (k *keeper) locate(_ context.Context, coming []netip.Addr) (at wire.Location, _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	addrs, addrsErr := ownAddrs()
	interfaces, err := net.Interfaces()
	if err := errors.Join(addrsErr, err); err != nil {
		return at, err
	}
	for _, i := range interfaces {
		if len(i.HardwareAddr) == macSize {
			at.MACs, at.MTU = append(at.MACs, [macSize]byte(i.HardwareAddr)), max(at.MTU, i.MTU)
		}
	}
	at.Addrs = slices.Concat(addrs, coming)
	at.Former = slices.DeleteFunc(slices.Clone(k.seen), func(addr netip.Addr) bool { return slices.Contains(addrs, addr) })
	k.seen = slices.Concat(at.Former, addrs)
	return at, nil
}

func ownAddrs() (addrs []netip.Addr, _ error) {
	all, err := net.InterfaceAddrs()
	for _, addr := range all {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil && !prefix.Addr().IsLoopback() {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs, err
}

// withFormerAddrs calls work while the local address of every flow is routed to this namespace. A socket outlives
// its address, and without such a route no packet could reach that socket.
func withFormerAddrs(flows []flow, work func() error) (err error) {
	local, err := ownAddrs()
	if err != nil {
		return err
	}
	for _, f := range flows {
		addr := f.from.Addr()
		if addr.IsLoopback() || slices.Contains(local, addr) {
			continue
		}
		local = append(local, addr)
		switch err := changeLocalRoute(unix.RTM_NEWROUTE, netlink.Create|netlink.Excl, addr); {
		case errors.Is(err, unix.EEXIST):
			continue
		case err != nil:
			return fmt.Errorf("adding a route to the former address %v: %w", addr, err)
		}
		defer func() { err = errors.Join(err, changeLocalRoute(unix.RTM_DELROUTE, 0, addr)) }()
	}
	return work()
}

// changeLocalRoute does what "ip route add local ADDR dev lo" does, or the same with "del".
func changeLocalRoute(change netlink.HeaderType, flags netlink.HeaderFlags, addr netip.Addr) error {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	family := byte(unix.AF_INET)
	if addr.Is6() {
		family = unix.AF_INET6
	}
	rtmsg := []byte{family, byte(addr.BitLen()), 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_STATIC, unix.RT_SCOPE_HOST, unix.RTN_LOCAL, 0, 0, 0, 0}
	attrs, err := netlink.MarshalAttributes([]netlink.Attribute{
		{Type: unix.RTA_DST, Data: addr.AsSlice()}, {Type: unix.RTA_OIF, Data: binary.NativeEndian.AppendUint32(nil, loopbackIndex)},
	})
	if err != nil {
		return err
	}
	header := netlink.Header{Type: change, Flags: netlink.Request | netlink.Acknowledge | flags}
	_, err = conn.Execute(netlink.Message{Header: header, Data: slices.Concat(rtmsg, attrs)})
	return err
}
