//go:build linux

package link

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Some states of /proc/net/tcp.
const (
	stateDialling  = "02"
	stateAccepting = "03"
	stateFinWait2  = "05"
	stateTimeWait  = "06"
	stateClosed    = "07"
	stateListening = "0A"
)

type socket struct {
	// flow is the outgoing direction.
	flow  flow
	state string
	// An orphan has been closed by its process, or has yet to be accepted.
	orphan bool
}

// isLive reports whether the socket is an established connection that has not fully closed.
func (s socket) isLive() bool {
	return !slices.Contains([]string{stateDialling, stateAccepting, stateTimeWait, stateClosed, stateListening}, s.state) &&
		(s.state != stateFinWait2 || !s.orphan) && !s.flow.to.Addr().IsLinkLocalUnicast()
}

func findSockets(wanted func(socket) bool) ([]socket, error) {
	// Read both tables in parallel, since each takes milliseconds however short it is. The tcp6 table also has the IPv4
	// connections of dual-stack sockets.
	type table struct {
		text []byte
		err  error
	}
	tables := make(chan table)
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		go func() {
			text, err := readTable(name)
			tables <- table{text, err}
		}()
	}
	var found []socket
	var failure error
	for range 2 {
		t := <-tables
		if !errors.Is(t.err, fs.ErrNotExist) {
			found, failure = append(found, parseSockets(string(t.text))...), errors.Join(failure, t.err)
		}
	}
	return slices.DeleteFunc(found, func(s socket) bool { return !wanted(s) }), failure
}

// readTable reads a table of sockets. The kernel searches all the host's sockets for each read, and fills a
// page if it can. So a read that is much shorter is the last, and a further one to find the end is spared.
func readTable(name string) (text []byte, _ error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for page := make([]byte, 4096); ; {
		n, err := file.Read(page)
		if text = append(text, page[:n]...); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		} else if n < len(page)/2 {
			return text, nil
		}
	}
}

func parseSockets(table string) (all []socket) {
	const local, remote, state, inode = 1, 2, 3, 9
	_, rows, _ := strings.Cut(table, "\n")
	for line := range strings.Lines(rows) {
		if fields := strings.Fields(line); len(fields) > inode {
			all = append(all, socket{flow{parseEndpoint(fields[local]), parseEndpoint(fields[remote])}, fields[state], fields[inode] == "0"})
		}
	}
	return all
}

// parseEndpoint parses an address that /proc prints as 32-bit words in native byte order.
func parseEndpoint(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := range slices.Chunk(raw[:len(raw)/4*4], 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(number))
}

// Listeners lists the addresses at which this network namespace accepts TCP connections. It does not connect, which a server would log.
func Listeners() (all []netip.AddrPort) {
	listening, _ := findSockets(func(s socket) bool { return s.state == stateListening }) // callers ask again
	for _, s := range listening {
		all = append(all, s.flow.from)
	}
	return all
}

// HasSockets reports whether this network namespace has any TCP socket. If that cannot be told, it reports true.
func HasSockets() bool {
	all, err := findSockets(func(socket) bool { return true })
	return err != nil || len(all) > 0
}
