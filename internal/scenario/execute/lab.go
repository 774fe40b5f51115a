package scenarios

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/topology"
)

// A faultLog is safe for concurrent use, as a fault that was set for later
// fires at any time.
type faultLog struct {
	mu      sync.Mutex
	applied []events.FaultApplied
}

func (p *play) noteFault(st *step, machines ...string) {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	p.faults.applied = append(p.faults.applied, events.FaultApplied{Line: st.line, Text: st.text, Machines: machines, At: time.Since(p.began)})
}

func (p *play) reportFaults() {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	for _, f := range p.faults.applied {
		p.emit(f)
	}
}

// sender names the machine that has an address. Of one on several networks only
// the first address is known, so a lone peer of the model is taken to be it.
func (p *play) sender(addr string) string {
	t := p.scenario.Topology
	for _, m := range p.lab.Machines() {
		if m.Addr().String() == addr {
			return m.Name()
		}
	}
	several := slices.DeleteFunc(t.Peers(t.Model().Name), func(name string) bool { return len(t.Attachments(name)) < 2 })
	if len(several) == 1 {
		return several[0]
	}
	return addr
}

func (p *play) describeLab() events.LabReady {
	t := p.scenario.Topology
	ready := events.LabReady{Shared: t.Layout == topology.Same, Took: time.Since(p.began)}
	for _, m := range t.Machines {
		described := events.Machine{Name: m.Name, Role: string(cmp.Or(m.Role, topology.Service)), User: p.lab.Machine(m.Name).User(), SSH: t.Logins(m.Name)}
		for _, a := range t.Attachments(m.Name) {
			described.Networks = append(described.Networks, a.Network)
		}
		ready.Machines = append(ready.Machines, described)
		for _, trait := range m.Traits {
			ready.Traits = append(ready.Traits, m.Name+"="+string(trait))
		}
		if !ready.Shared {
			for _, path := range m.PrivatePaths() {
				ready.Proved = append(ready.Proved, events.PrivatePath{Machine: m.Name, Path: path})
			}
		}
	}
	for _, n := range t.Networks {
		if slices.ContainsFunc(ready.Machines, func(m events.Machine) bool { return slices.Contains(m.Networks, n.Name) }) {
			ready.Networks = append(ready.Networks, events.Network{Name: n.Name, Internal: n.Internal})
		}
	}
	return ready
}
