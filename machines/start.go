package machines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/host/prune"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/topology"
)

// Start starts a lab with new disks, processes and keys. When it returns, real
// logins have worked, every health check has passed, and each machine's private
// paths are proved to exist there and nowhere else. If it fails, nothing is
// left. ctx bounds only the start; t must not change while the lab lives.
func (d *Daemon) Start(ctx context.Context, t *topology.Topology) (*Lab, error) {
	return d.StartWith(ctx, t, nil)
}

// StartWith is Start with a chance to place files: fill is called after the
// proof, and before a trait makes a home read-only, full or missing.
func (d *Daemon) StartWith(ctx context.Context, t *topology.Topology, fill func(context.Context, *Lab) error) (*Lab, error) {
	all, errs := d.prepare(ctx, t)
	if errs[0] != nil {
		return nil, errs[0]
	}
	l, err := d.findLab(ctx, t, all[0])
	if err != nil {
		return nil, err
	}
	err = l.startMachines(ctx, func() { d.anticipate(l) }, fill)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.As(err, new(*waitError)) {
			err = context.Cause(ctx)
		}
		return nil, errors.Join(l.masked(err), l.Close())
	}
	d.pruneDead(ctx)
	return l, nil
}

// findLab returns the lab that was begun ahead for t, or else a new one.
func (d *Daemon) findLab(ctx context.Context, t *topology.Topology, all []supplies) (*Lab, error) {
	if l := d.reuse.takeAhead(ctx, t, all); l != nil {
		return l, nil
	}
	s := d.reuse.sites.take(shapeOf(t))
	l, err := d.newLab(t, all, s)
	if err != nil && s != nil {
		d.reuse.chores.do(s.remove)
	}
	return l, err
}

// newLab makes nothing on the daemon yet. If s is nil, the lab gets a new site.
func (d *Daemon) newLab(t *topology.Topology, all []supplies, s *site) (_ *Lab, err error) {
	l := &Lab{name: newName(), client: d.client, provisioner: d.provisioner, plan: t, site: s, volumes: map[string]string{}, links: map[[2]*keeper]*Link{}}
	l.born, l.guard.finders, l.guard.streams = time.Now(), map[*Machine]*leak.Finder{}, map[*guardedStream]bool{}
	if l.keys, err = newKeyring(t); err != nil {
		return nil, err
	}
	if l.release, err = prune.Hold(d.client.Endpoint); err != nil {
		return nil, err
	}
	shape := shapeOf(t)
	if shape != "" && d.reuse.sites.isOpen() {
		l.reuse = &d.reuse
	}
	if s == nil && l.reuse != nil && d.reuse.mayRecur(shape) {
		l.site, err = newSite(d.client, newName(), shape, t)
	} else if s == nil {
		l.site, err = newSite(d.client, l.name, "", t)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	l.life, l.end = context.WithCancelCause(context.Background())
	l.health, l.fail = context.WithCancelCause(l.life)
	unwatch := context.AfterFunc(l.site.health, func() { l.fail(context.Cause(l.site.health)) })
	context.AfterFunc(l.life, func() { unwatch() })
	for i := range t.Machines {
		l.machines = append(l.machines, newMachine(l, &t.Machines[i], all[i]))
	}
	l.close = sync.OnceValue(l.remove)
	return l, nil
}

// furnish makes and settles all that the containers are created with.
func (l *Lab) furnish(ctx context.Context) error {
	if l.furnished {
		return nil
	}
	if l.site.attachments == nil {
		if err := l.site.createNetworks(ctx, l.plan); err != nil {
			return err
		}
	}
	l.warnings = slices.Clone(l.site.warnings)
	for _, m := range l.machines {
		m.attachments = l.site.attachments[m.plan.Name]
		l.warnings = append(l.warnings, m.supplies.warnings...)
	}
	if err := l.createVolumes(ctx, l.plan); err != nil {
		return err
	}
	if err := l.copyFiles(ctx); err != nil {
		return err
	}
	for _, m := range l.machines {
		m.command, m.hostNames = m.resolveCommand(), m.findHostNames()
	}
	l.furnished = true
	return nil
}

// startMachines calls idle once the daemon has nothing more to do for this lab.
func (l *Lab) startMachines(ctx context.Context, idle func(), fill func(context.Context, *Lab) error) error {
	if err := l.furnish(ctx); err != nil {
		return err
	}
	for _, m := range l.machines {
		m.makeEnvironment()
	}
	l.sshFiles = l.clientFiles()
	l.adoptResident()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.health, func() { cancel(l.Err()) })()
	if err := l.bringUp(ctx, cancel); err != nil {
		return err
	}
	idle()
	if err := l.prove(ctx); err != nil {
		return err
	}
	if err := l.awaitLogins(ctx); err != nil {
		return err
	}
	if fill != nil {
		if err := fill(ctx, l); err != nil {
			return err
		}
	}
	if err := l.settleTraits(ctx); err != nil {
		return err
	}
	l.started.Store(true)
	return l.Err()
}

// bringUp starts all the machines at once. The first that fails stops the others.
func (l *Lab) bringUp(ctx context.Context, cancel context.CancelCauseFunc) error {
	var wg sync.WaitGroup
	errs := make([]error, len(l.machines))
	for i, m := range l.machines {
		wg.Go(func() {
			if errs[i] = m.start(ctx); errs[i] != nil && ctx.Err() == nil {
				cancel(errs[i])
			}
		})
	}
	wg.Wait()
	cause := context.Cause(ctx)
	// What each machine was waiting for says more than that time ran out.
	for _, err := range errs {
		if _, waiting := errors.AsType[*waitError](err); waiting && errors.Is(cause, context.DeadlineExceeded) {
			return err
		}
	}
	return cause
}

// A waitError says what a machine was waiting for when its context ended.
type waitError struct {
	what  string
	cause error
}

func (e *waitError) Error() string { return fmt.Sprintf("%v while waiting for %s", e.cause, e.what) }
func (e *waitError) Unwrap() error { return e.cause }
