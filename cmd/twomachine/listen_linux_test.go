package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// listening gives the addresses, as the kernel's tables write them, at which a
// process takes TCP connections or UDP datagrams.
func listening(t *testing.T, pid int) (addresses []string) {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	must(t, err)
	own := map[string]bool{}
	for _, d := range descriptors {
		target, _ := os.Readlink(d) // it may have been closed
		own[target] = true
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table)) // the kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			const local, remote, inode = 1, 2, 9
			if f := strings.Fields(line); own["socket:["+f[inode]+"]"] && strings.HasSuffix(f[remote], ":0000") {
				address, _, _ := strings.Cut(f[local], ":")
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

func TestNothingListensBeyondLoopback(t *testing.T) {
	const loopback, everywhere = "0100007F", "00000000"
	client := labtest.Client(t)
	ownSockets(t)
	pid := upDetached(t, folder(t, "compose.yaml", "services: {engine: {ports: ['0.0.0.0:8080:80', '53/udp']}}\n"), "listening")
	if got := slices.Concat(listening(t, pid), listening(t, watcherOf(pid))); len(got) > 0 {
		t.Errorf("a lab's owner and watcher listen at %v", got)
	}
	var published []string
	for _, o := range labtest.OwnedBy(t, client, pid) {
		if o.Running {
			addresses, err := client.Addresses(t.Context(), o.Name)
			must(t, err)
			for _, at := range addresses.Published {
				published = append(published, at.Addr().String())
			}
		}
	}
	equal(t, strings.Join(published, " "), "127.0.0.1 127.0.0.1")

	stub := begin(t, t.TempDir(), noDaemon, "stub")
	stub.until(t, "http")
	equal(t, strings.Join(listening(t, stub.Process.Pid), " "), loopback)

	wide, err := net.ListenPacket("udp4", ":0")
	must(t, err)
	defer wide.Close()
	if got := listening(t, os.Getpid()); !slices.Contains(got, everywhere) {
		t.Errorf("a socket on every address is not seen among %v", got)
	}
}
