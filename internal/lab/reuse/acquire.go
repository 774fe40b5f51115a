package reuse

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/prune"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/internal/lab/parallel"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// Acquire returns resources that an earlier lab has left, as far as there are any, and makes the rest.
func (p *Pool) Acquire(ctx context.Context, t *topology.Topology, machines []spec.Ingredients) (*Resources, error) {
	key, whyNotReusable := networksKey(t), whyNetworksUnsafe(t)
	if whyNotReusable != "" {
		key = whyNotReusable + key // so that it matches no entry
	}
	e, whyNone := p.take(key)
	if e == nil && (whyNotReusable != "" || !p.isWanted(key)) {
		r, err := p.fresh.Acquire(ctx, t, machines)
		if err == nil {
			r.Replaced = allReplaced(whyNone)
			p.noteDiscarded(key, whyNotReusable)
		}
		return r, err
	}
	if e == nil {
		networks, err := network.Create(ctx, p.fresh.Client, t, container.NewName(), true)
		if err != nil {
			return nil, err
		}
		e = &entry{key: key, networks: networks}
	}
	r := p.fresh.newResources(container.NewName(), e.networks)
	r.loan, r.Replaced = &loan{entry: e, plan: keyOf(t.Layout, t.Machines)}, allReplaced(whyNone)
	if err := p.fill(ctx, r, t, machines); err != nil {
		return nil, errors.Join(err, p.Release(r, false))
	}
	return r, nil
}

func allReplaced(why string) []string {
	if why == "" {
		return nil
	}
	return []string{"every machine: " + why}
}

// fill gives the resources their volumes, and the containers that may be kept afterwards.
func (p *Pool) fill(ctx context.Context, r *Resources, t *topology.Topology, machines []spec.Ingredients) error {
	l := r.loan
	p.removeDeadUnits(l.entry)
	missing := l.borrowIdleUnits(r, planUnits(t, machines, r.Networks.Addresses))
	if len(missing) == 0 {
		// The lab creates nothing, so it can go by the name that its containers have.
		r.Name = l.borrowed[0].lab
		r.LoginsProved = !slices.ContainsFunc(l.borrowed, func(u *unit) bool { return !u.proved[l.plan] }) && !canBreakLogins(t, machines)
		return nil
	}
	wanted := p.isWanted(l.key)
	replaced := l.replaced
	l.replaced = map[string]string{}
	var created []*unit
	for _, u := range missing {
		why := p.whyNotReusable(u)
		for _, name := range u.machines {
			if replaced != nil {
				r.Replaced = append(r.Replaced, name+": "+cmp.Or(why, replaced[name], "it has another image, or other programs or mounts"))
			}
		}
		if why == "" && wanted {
			created = append(created, u)
		}
	}
	if err := p.createUnits(ctx, r, t, machines, created); err != nil || len(created) == len(missing) {
		return err
	}
	var err error
	if l.removed, err = prune.Hold(p.fresh.Client.Endpoint); err != nil {
		return err
	}
	return p.fresh.createVolumes(ctx, r, t.Volumes, r.Name)
}

// removeDeadUnits removes those with a container that was killed from outside while it waited.
func (p *Pool) removeDeadUnits(e *entry) {
	e.units = slices.DeleteFunc(e.units, func(u *unit) bool {
		if u.isAlive() {
			return false
		}
		for _, name := range u.machines {
			e.replaced[name] = "its container died while it waited"
		}
		p.removals.do(p.remover(u))
		return true
	})
}

// canBreakLogins reports whether a surface or an engine has a command or a hook, which may act differently each time,
// or has sshd_config, under which a failed login is a warning that every scenario must get.
func canBreakLogins(t *topology.Topology, machines []spec.Ingredients) bool {
	return slices.ContainsFunc(spec.Containers(t, spec.Inputs{Machines: machines}), func(m *spec.Machine) bool {
		return m.Plan.Role.HasLogin() && len(m.Command.Args)+len(m.Command.PostStart)+len(m.Plan.SSHDConfig) > 0
	})
}

// borrowIdleUnits gives the resources the idle units that match planned ones, and returns the other planned ones.
func (l *loan) borrowIdleUnits(r *Resources, planned []*unit) (missing []*unit) {
	for _, wanted := range planned {
		i := slices.IndexFunc(l.units, func(u *unit) bool { return u.key == wanted.key && wanted.whyNotReusable == "" })
		if i < 0 {
			missing = append(missing, wanted)
			continue
		}
		u := l.units[i]
		l.units, l.borrowed = slices.Delete(l.units, i, i+1), append(l.borrowed, u)
		maps.Copy(r.Volumes, u.volumes)
		for machine, c := range u.containers {
			r.Containers.Add(machine, c)
		}
	}
	return missing
}

func (p *Pool) whyNotReusable(u *unit) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(u.whyNotReusable, p.unlistable[u.key])
}

// createUnits makes the volumes and containers of planned units, and takes their snapshots.
// They get the label of the networks, so that they can outlive the lab.
func (p *Pool) createUnits(ctx context.Context, r *Resources, t *topology.Topology, machines []spec.Ingredients, units []*unit) error {
	for _, u := range units {
		u.lab, u.containers, u.proved = r.Name, map[string]*container.Container{}, map[string]bool{}
		own := slices.DeleteFunc(slices.Clone(t.Volumes), func(v topology.Volume) bool { _, has := u.volumes[v.Name]; return !has })
		if err := p.fresh.createVolumes(ctx, r, own, r.Networks.Name); err != nil {
			return err
		}
		for name := range u.volumes {
			u.volumes[name] = r.Volumes[name]
		}
	}
	all, byName := spec.Containers(t, r.Inputs(machines)), map[string]*spec.Machine{}
	for _, m := range all {
		m.Container.Labels = spec.Labels(r.Networks.Name, m.Plan.Name)
		byName[m.Plan.Name] = m
	}
	keepers := r.Networks.Keepers(ctx, r.Containers, all)
	r.loan.borrowed = append(r.loan.borrowed, units...)
	return parallel.Each(units, func(_ int, u *unit) error {
		err := parallel.Each(u.machines, func(_ int, name string) error {
			err := keepers.StartNamespace(ctx, byName[name])
			if err == nil {
				_, err = r.Containers.Start(ctx, byName[name])
			}
			return r.Containers.UnlessLate(ctx, name, err)
		})
		if err != nil {
			return err
		}
		for _, name := range u.machines {
			u.containers[name] = r.Containers.All()[name]
		}
		p.noteSnapshot(u, u.snapshot(ctx, byName))
		return nil
	})
}

// noteSnapshot keeps a unit whose snapshot has failed from being kept. If its agent has died, the lab reports that.
func (p *Pool) noteSnapshot(u *unit, err error) {
	if err == nil {
		return
	}
	u.whyNotReusable = err.Error()
	if _, answered := errors.AsType[*wire.Error](err); answered { // so it would fail again
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unlistable[u.key] = u.whyNotReusable
	}
}
