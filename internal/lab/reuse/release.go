package reuse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/internal/lab/parallel"
)

const (
	// exitTimeout is how long agents get to end their own containers once their
	// streams are closed. That costs the daemon less than killing them.
	exitTimeout = 2 * time.Second
	// restoreTimeout bounds the restoring of one lab, after which its containers are replaced.
	restoreTimeout = 30 * time.Second
)

// Release keeps what it can restore, and removes the rest. After a healthy lab, it leaves removals to the background.
func (p *Pool) Release(r *Resources, healthy bool) error {
	l := r.loan
	if !healthy || l == nil || !p.isWanted(l.key) {
		return p.discard(r, healthy)
	}
	ctx, cancel := context.WithTimeout(context.Background(), restoreTimeout)
	defer cancel()
	failures := make([]error, len(l.borrowed))
	var ownErr error
	var ending sync.WaitGroup
	ending.Go(func() { ownErr = p.removeOwn(r) })
	stopErr := parallel.Each(l.borrowed, func(i int, u *unit) error {
		if u.whyNotReusable != "" {
			failures[i] = errors.New(u.whyNotReusable)
		} else {
			failures[i] = u.restartAgents(ctx)
		}
		if failures[i] == nil {
			return nil
		}
		return p.endAndRemove(slices.Collect(maps.Values(u.containers)), p.remover(u))
	})
	ending.Wait()
	if err := errors.Join(ownErr, stopErr); err != nil {
		// The next lab must not meet what is left of this one, so the networks go too.
		l.units = append(l.units, l.borrowed...)
		return errors.Join(err, l.remove())
	}
	// No process is left, so the disks and the networks can be restored at once.
	var networksErr error
	ending.Go(func() { networksErr = r.Networks.Restore(ctx) })
	_ = parallel.Each(l.borrowed, func(i int, u *unit) error { // failures has them all
		if failures[i] == nil {
			failures[i] = u.restoreDisks(ctx, r.Networks.Addresses)
			if failures[i] != nil {
				p.removals.do(p.remover(u))
			}
		}
		return nil
	})
	ending.Wait()
	p.putBack(l, failures, networksErr)
	return nil
}

// putBack makes a loan's entry idle, with each unit that has no failure. If the networks could not be restored, it removes them all.
func (p *Pool) putBack(l *loan, failures []error, networksErr error) {
	for len(l.units) > maxSpareUnits {
		p.removals.do(p.remover(l.units[0]))
		l.units = l.units[1:]
	}
	l.replaced = map[string]string{}
	for i, u := range l.borrowed {
		if failures[i] == nil {
			u.proved[l.plan], l.units = true, append(l.units, u)
			continue
		}
		for _, name := range u.machines {
			l.replaced[name] = failures[i].Error()
		}
	}
	if networksErr == nil {
		p.keep(l.entry)
		return
	}
	p.noteDiscarded(l.key, networksErr.Error())
	if errors.Is(networksErr, network.ErrCannotRestore) {
		p.mu.Lock()
		p.closed = true
		p.mu.Unlock()
	}
	p.removals.do(l.remove)
}

// remover returns what removes a unit.
func (p *Pool) remover(u *unit) func() error {
	return func() error {
		u.close()
		return p.fresh.Client.Remove(context.Background(), u.objects()...)
	}
}

// removeOwn ends and removes the containers that the lab has created itself, and all else that has its label.
func (p *Pool) removeOwn(r *Resources) error {
	own := r.Containers.All()
	for _, u := range r.loan.borrowed {
		maps.DeleteFunc(own, func(machine string, _ *container.Container) bool { return slices.Contains(u.machines, machine) })
	}
	return p.endAndRemove(slices.Collect(maps.Values(own)), func() error { return p.removeLabelled(r) })
}

// removeLabelled removes what has the label of a lab whose networks belong to the pool.
// If it fails, the watcher tries again when this process ends.
func (p *Pool) removeLabelled(r *Resources) error {
	if r.loan.removed == nil {
		return nil
	}
	if _, err := p.fresh.Client.RemoveLabelled(context.Background(), docker.LabLabel+"="+r.Name); err != nil {
		return fmt.Errorf("removing the lab %s: %w", r.Name, err)
	}
	r.loan.removed()
	return nil
}

// discard removes all of a lab's resources.
func (p *Pool) discard(r *Resources, healthy bool) error {
	remove := r.Networks.Remove
	if l := r.loan; l != nil {
		if !healthy {
			p.noteDiscarded(l.key, "the last lab failed to start, or something in it died")
		}
		remove = func() error {
			// The networks cannot go while the lab's own containers are in them, so both are removed at once.
			own := make(chan error)
			go func() { own <- p.removeLabelled(r) }()
			return errors.Join(l.remove(), <-own)
		}
	}
	containers := slices.Collect(maps.Values(r.Containers.All()))
	if healthy {
		return p.endAndRemove(containers, remove)
	}
	for _, c := range containers {
		c.Close()
	}
	return remove()
}

// endAndRemove returns once every process in the containers has ended. If they end by themselves,
// it leaves remove to the background. Otherwise it calls remove, which kills them.
func (p *Pool) endAndRemove(containers []*container.Container, remove func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	mustKill := parallel.Each(containers, func(_ int, c *container.Container) error {
		c.Close()
		if !c.HasAgentAsInit() || !p.fresh.Client.AwaitEnd(ctx, c.Name) {
			return errors.New("it is still running")
		}
		return nil
	})
	if mustKill != nil {
		return remove()
	}
	p.removals.do(remove)
	return nil
}
