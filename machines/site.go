package machines

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/host/prune"
	"github.com/twomachine/twomachine/topology"
)

// A site is a lab's networks, addresses and keepers. Most of a lab's cost is the
// daemon's work on those, so a site can outlive its lab: the keepers then hold
// the network namespaces, and the next lab's containers join them.
type site struct {
	name   string
	client *docker.Client
	// shape is equal for topologies that can use the same site. It is empty for a
	// site that goes with its lab, whose name it then has.
	shape string

	networks    map[string]*network
	moves       moves
	attachments map[string][]topology.Attachment // by machine, as are the keepers
	keepers     map[string]*keeper
	warnings    topology.Problems
	// resident is the model that the last lab left, if it left one.
	resident *resident

	// life ends when it is removed; health ends before that if a keeper dies.
	life, health context.Context
	end, fail    context.CancelCauseFunc
	release      func()
}

func newName() string { return docker.Prefix + strings.ToLower(rand.Text()[:8]) }

func newSite(client *docker.Client, name, shape string, t *topology.Topology) (*site, error) {
	release, err := prune.Hold(client.Endpoint)
	if err != nil {
		return nil, err
	}
	s := &site{name: name, client: client, shape: shape, release: release, networks: map[string]*network{}, keepers: map[string]*keeper{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.health, s.fail = context.WithCancelCause(s.life)
	unwatch := context.AfterFunc(client.Lost(), func() { s.fail(context.Cause(client.Lost())) })
	context.AfterFunc(s.life, func() { unwatch() })
	for i, m := range t.Machines {
		s.keepers[m.Name] = &keeper{site: s, machine: m.Name, number: i}
	}
	return s, nil
}

func labels(lab, machine string) map[string]string {
	labels := map[string]string{docker.OwnerLabel: string(owner.Self()), docker.LabLabel: lab}
	if machine != "" {
		labels[docker.MachineLabel] = machine
	}
	return labels
}

// remove takes along all that has the site's label.
func (s *site) remove() error {
	s.end(ErrClosed)
	if _, err := s.client.RemoveLabelled(context.Background(), docker.LabLabel+"="+s.name); err != nil {
		// The hold stays, so that the watcher tries again when this process ends.
		return fmt.Errorf("removing the lab %s: %w", s.name, err)
	}
	s.release()
	return nil
}

// shapeOf returns "" for a topology whose site cannot be used again: one in which
// a machine can alter its own network, or whose subnets an idle site would keep
// from another lab.
func shapeOf(t *topology.Topology) string {
	type machine struct {
		Name     string
		Networks []topology.Attachment
		Ports    []topology.Port
		Settings topology.Container
	}
	var shape struct {
		Networks []topology.Network
		Machines []machine
	}
	for _, n := range t.Networks {
		if n.Pos = (topology.Pos{}); len(n.Subnets) > 0 || n.External != "" {
			return ""
		}
		shape.Networks = append(shape.Networks, n)
	}
	for _, m := range t.Machines {
		powerful := func(c string) bool {
			return slices.Contains([]string{"ALL", "NET_ADMIN", "SYS_ADMIN", "BPF"}, capabilityName(c))
		}
		if m.Container.Privileged || slices.ContainsFunc(m.Container.CapAdd, powerful) || len(m.Container.SecurityOpt) > 0 || m.Container.Runtime != "" {
			return ""
		}
		shape.Machines = append(shape.Machines, machine{m.Name, m.Networks, m.Ports, m.Container})
	}
	if !slices.ContainsFunc(t.Machines, func(m topology.Machine) bool { return len(m.Networks) > 0 }) {
		return ""
	}
	text, _ := json.Marshal(shape) // these are plain values
	return string(text)
}

var errCannotRestore = errors.New("the daemon's kernel cannot end what connections a lab leaves")

// restore returns nil once every namespace is shown to be as new. No machine
// may be running in them.
func (s *site) restore(ctx context.Context) error {
	// Every link is cleared first, so that nothing held arrives after a purge.
	for _, step := range []func(*keeper) error{
		func(k *keeper) error {
			info, err := k.open(ctx)
			if err == nil && !canPurge(info) {
				return errCannotRestore
			}
			if err == nil {
				_, err = ask(ctx, k, wire.ClearFaults, false)
			}
			return err
		},
		func(k *keeper) error {
			_, err := ask(ctx, k, wire.Restore, false)
			return err
		},
	} {
		var wg sync.WaitGroup
		errs := make([]error, len(s.keepers))
		for _, k := range s.keepers {
			if len(s.attachments[k.machine]) > 0 {
				wg.Go(func() { errs[k.number] = step(k) })
			}
		}
		if wg.Wait(); errors.Join(errs...) != nil {
			return errors.Join(errs...)
		}
	}
	return context.Cause(s.health)
}
