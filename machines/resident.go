package machines

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/agent/wire/modelcall"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

// A resident is a model's container that belongs to its site, and so can serve
// one lab after another. It stays only while nothing but the agent has run in it
// and no file has been written to it, so its disk is as new. Each lab gets a new
// model in it, with its own keys, script, journal and gates.
type resident struct {
	client    *docker.Client
	container string
	// likeness is equal for machines that it can be.
	likeness string
	// life ends when it is to go.
	life    context.Context
	dismiss context.CancelFunc

	log       *tail.Buffer
	conn      ssh.Conn
	connected context.Context
	exit      <-chan int
	// identity is nil until it has served a lab.
	identity *wire.Identity
}

// likeness is empty unless the machine is a plain model on a site that lasts.
func (m *Machine) likeness() string {
	l, plan := m.lab, *m.plan
	onDisk := func(mount topology.Mount) bool { return mount.Kind != topology.TmpfsMount }
	joins := func(other topology.Machine) bool { return len(other.Container.Needs()) > 0 }
	if plan.Role != topology.Model || !m.isHeld() || l.site.shape == "" || l.plan.Model() != m.plan || !plan.Image.IsBase() || l.plan.WatchPaths ||
		len(m.command.Args)+len(m.command.PostStart)+len(plan.Files)+len(plan.Credentials)+len(plan.Traits) > 0 || m.command.Health != nil ||
		slices.ContainsFunc(plan.Mounts, onDisk) || slices.ContainsFunc(l.plan.Machines, joins) {
		return ""
	}
	plan.Pos, plan.Script = topology.Pos{}, topology.Script{}
	text, _ := json.Marshal(struct { // these are plain values
		Plan   topology.Machine
		Image  string
		Mounts []topology.Mount
	}{plan, m.supplies.image.ID, m.supplies.mounts})
	return string(text)
}

// applyToReside comes before the machine's container is made.
func (m *Machine) applyToReside() {
	if likeness := m.likeness(); likeness != "" {
		m.resident = &resident{client: m.lab.client, container: m.container, likeness: likeness, log: m.log}
		m.resident.life, m.resident.dismiss = context.WithCancel(m.lab.site.life)
	}
}

// adoptResident makes the site's resident the lab's model, or else sends it away.
func (l *Lab) adoptResident() {
	r := l.site.resident
	if l.site.resident = nil; r == nil {
		return
	}
	for _, m := range l.machines {
		if u := m.uptime.Load(); u.conn == nil && m.likeness() == r.likeness && r.connected.Err() == nil {
			m.resident, m.container, m.log, u.conn = r, r.container, r.log, r.conn
			m.mournAfter(r.connected, u, r.exit)
			return
		}
	}
	r.dismiss()
	l.reuse.chores.do(r.remove)
}

// leaveResident stops the model and leaves its container with the site, if that
// is kept and the container is as new. The lab has ended.
func (l *Lab) leaveResident(keep bool) {
	for _, m := range l.machines {
		if r := m.resident; r == nil {
			continue
		} else if keep && m.isPristine() && r.stopModel() == nil {
			r.identity, l.site.resident = new(m.identity), r
		} else {
			r.dismiss()
		}
	}
}

// isPristine reports whether nothing can have changed the machine's disk.
func (m *Machine) isPristine() bool { return !m.touched.Load() && !m.handled.Load() }

func (r *resident) stopModel() error {
	ctx, cancel := context.WithTimeout(r.connected, exitLimit)
	defer cancel()
	_, err := modelcall.Stop.Call(ctx, r.conn, false)
	return err
}

func (r *resident) remove() error {
	return r.client.Remove(context.Background(), docker.Object{Kind: docker.KindContainer, Name: r.container})
}
