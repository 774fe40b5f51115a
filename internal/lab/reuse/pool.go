package reuse

import (
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/topology"
)

const (
	// maxIdle bounds the sets of networks that wait for a lab, and maxSpareUnits the
	// units that wait in each set beyond those of its last lab.
	maxIdle       = 8
	maxSpareUnits = 6
)

// A Pool is the provider that keeps networks and containers for later labs. Anything that it
// cannot show to be as new, it removes. It is safe for concurrent use.
type Pool struct {
	fresh    Fresh
	removals background

	mu sync.Mutex // guards the rest
	// closed is true after Close, or once the daemon has proved unable to restore networks.
	closed bool
	idle   []*entry // the oldest first
	// expected counts the labs that are yet to start, by the key of their networks. It is nil if they are not known.
	expected map[string]int
	// unlistable holds, by the key of a unit, why no snapshot of its disks could be taken.
	unlistable map[string]string
	// discarded holds, by the key of networks, why the last such networks were not kept.
	discarded map[string]string
}

// An entry is a set of networks, with the containers that wait in it. Only one lab uses it at a time.
type entry struct {
	key      string
	networks *network.Set
	units    []*unit // the oldest first
	// replaced holds, by machine, why its last container was not kept.
	replaced map[string]string
}

// A loan is what the pool knows of resources that a lab has.
type loan struct {
	*entry
	// plan is the key of the lab's whole topology.
	plan string
	// borrowed are the units that may be kept. The lab's other containers have its own label.
	borrowed []*unit
	// removed tells the watcher that the objects with that label are gone. It is nil if the lab can have none.
	removed func()
}

// NewPool returns an empty pool, which makes what it lacks as fresh would.
func NewPool(fresh Fresh) *Pool {
	return &Pool{fresh: fresh, unlistable: map[string]string{}, discarded: map[string]string{}}
}

// Expect says which labs are to come. The pool then keeps nothing that none of them can use.
func (p *Pool) Expect(topologies ...*topology.Topology) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expected == nil {
		p.expected = map[string]int{}
	}
	for _, t := range topologies {
		p.expected[networksKey(t)]++
	}
}

// isWanted reports whether a lab that is yet to start may use networks with that key.
func (p *Pool) isWanted(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.closed && (p.expected == nil || p.expected[key] > 0)
}

// take counts a lab as started. It returns an idle entry for that lab, or else nil and why the last such entry was not kept.
func (p *Pool) take(key string) (_ *entry, whyNone string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expected[key] > 0 {
		p.expected[key]--
	}
	for i, e := range slices.Backward(p.idle) {
		if e.key == key && e.networks.Health().Err() == nil {
			p.idle = slices.Delete(p.idle, i, i+1)
			return e, ""
		}
	}
	return nil, p.discarded[key]
}

// keep makes an entry idle. If that is one too many, it removes the oldest.
func (p *Pool) keep(e *entry) {
	p.mu.Lock()
	p.idle = append(p.idle, e)
	delete(p.discarded, e.key)
	var surplus *entry
	if p.closed || len(p.idle) > maxIdle {
		surplus, p.idle = p.idle[0], p.idle[1:]
	}
	p.mu.Unlock()
	if surplus != nil {
		p.removals.do(surplus.remove)
	}
}

func (p *Pool) noteDiscarded(key, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discarded[key] = why
}

// remove removes the networks and every container that waits in them.
func (e *entry) remove() error {
	for _, u := range e.units {
		u.close()
	}
	return e.networks.Remove()
}

// Close returns when all that was kept, or was being removed, is gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	idle := p.idle
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	for _, e := range idle {
		p.removals.do(e.remove)
	}
	return p.removals.wait()
}
