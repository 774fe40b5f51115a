package compose

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// ports lists the container's published ports, each once. The lab picks the host port numbers.
func (s *service) ports() []topology.Port {
	var ports []topology.Port
	seen := map[topology.Port]bool{}
	for _, p := range s.config.Ports {
		port := topology.Port{Number: int(p.Target), Protocol: strings.ToLower(cmp.Or(p.Protocol, "tcp"))}
		pos := s.mention(strconv.Itoa(port.Number), "ports")
		if host, err := netip.ParseAddr(p.HostIP); err == nil && !host.IsLoopback() && !host.IsUnspecified() {
			s.warn(s.mention(p.HostIP, "ports"),
				"remove the address", "the host_ip %s is ignored: a lab publishes ports on loopback alone", p.HostIP)
		}
		switch {
		case port.Number < 1 || port.Number > math.MaxUint16:
			s.refuse(pos, "give a target from 1 to 65535", "%d cannot be a port", port.Number)
		case !slices.Contains([]string{"tcp", "udp", "sctp"}, port.Protocol):
			s.refuse(pos, "use tcp, udp or sctp", "%q cannot be a port's protocol", p.Protocol)
		case !seen[port]:
			seen[port] = true
			ports = append(ports, port)
		}
	}
	return ports
}
