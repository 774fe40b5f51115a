// Package lookups gathers what a lab's agents report of processes that look up other machines' paths.
package lookups

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// A Lookup is one that an agent has reported.
type Lookup struct {
	wire.Lookup
	// Machine is where it was made, and Owner the machine that the path is private to.
	Machine, Owner string
}

// A Log holds the lookups of one lab. The zero value is empty. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex // guards the rest
	lookups []Lookup
	// gap is the first reason why lookups may be missing.
	gap error
}

// All returns the lookups so far, oldest first, and an error if some may be missing.
func (l *Log) All() ([]Lookup, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lookups), l.gap
}

// Listen records what a machine's agent reports, until the connection ends. The agent's setup waits for it to begin.
func (l *Log) Listen(conn ssh.Conn, m *spec.Machine) {
	ch, requests, err := conn.OpenChannel(wire.WatchChannel, nil)
	if err != nil {
		return // the machine reports the end of its connection
	}
	defer ch.Close()
	go ssh.DiscardRequests(requests)
	for {
		report, err := wire.Read[wire.WatchReport](ch)
		if err != nil {
			return
		}
		l.record(m, report)
		if _, err := ch.Write([]byte{0}); err != nil { // the process waits for this
			return
		}
	}
}

func (l *Log) record(m *spec.Machine, report wire.WatchReport) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch name := m.Plan.Name; {
	case report.Lookup != nil:
		l.lookups = append(l.lookups, Lookup{Lookup: *report.Lookup, Machine: name, Owner: m.Watched[report.Lookup.Private]})
	case l.gap != nil:
	case report.Overflow:
		l.gap = fmt.Errorf("%s made more than %d different lookups of other machines' paths, and the rest are not known", name, wire.MaxLookups)
	default:
		l.gap = unavailable.At(topology.Problem{
			Pos: m.Plan.Pos, Message: fmt.Sprintf("paths cannot be watched on %s: %s", name, report.Refusal),
			Fix: "use a daemon on Linux 5.3 or later, on amd64 or arm64, whose security settings allow ptrace, process_vm_readv and seccomp",
		})
	}
}
