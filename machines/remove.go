package machines

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
)

// exitLimit is how long agents get to end their own containers once their
// streams are closed. That costs the daemon less than killing them.
const exitLimit = 2 * time.Second

// remove ends the lab, and passes its site on or removes that too.
func (l *Lab) remove() error {
	sound := l.Err() == nil && l.started.Load()
	l.end(ErrClosed)
	keep := sound && l.site.shape != "" && l.reuse != nil && l.reuse.mayRecur(l.site.shape)
	l.leaveResident(keep)
	ended := sound && l.reuse != nil && l.awaitEnd()
	switch {
	case ended && keep:
		l.reuse.chores.do(l.removeOwn)
	case ended:
		l.reuse.chores.do(l.removeAll)
		return nil
	case keep:
		if err := l.removeOwn(); err != nil {
			// The next lab must not meet what is left of this one, so the site goes too.
			return errors.Join(err, l.site.remove())
		}
	default:
		return l.removeAll()
	}
	// Calls to keepers that are under way end, and no more begin.
	l.usingSite.Lock()
	defer l.usingSite.Unlock()
	if spare := l.reuse.sites.give(l.site); spare != nil {
		l.reuse.chores.do(spare.remove)
	}
	return nil
}

// awaitEnd reports whether all the lab's processes have ended by themselves.
func (l *Lab) awaitEnd() bool {
	ctx, cancel := context.WithTimeout(context.Background(), exitLimit)
	defer cancel()
	return l.all(func(_ int, m *Machine) error {
		if m.containerLife().Err() == nil {
			return nil // it is the resident, and stays
		}
		if m.command.PID1 || m.uptime.Load().frozen.Load() || !l.client.AwaitEnd(ctx, m.container) {
			return errors.New("it must be killed")
		}
		return nil
	}) == nil
}

// removeOwn removes all but the site. If it fails, the hold stays, so that the
// watcher tries again when this process ends.
func (l *Lab) removeOwn() error {
	ctx := context.Background()
	var err error
	for _, m := range l.machines {
		if m.resident != nil && m.resident.life.Err() != nil {
			err = errors.Join(err, m.resident.remove())
		}
	}
	if _, labelled := l.client.RemoveLabelled(ctx, docker.LabLabel+"="+l.name); err != nil || labelled != nil {
		return fmt.Errorf("removing the lab %s: %w", l.name, errors.Join(err, labelled))
	}
	l.release()
	return nil
}

func (l *Lab) removeAll() error {
	if l.site.name == l.name { // and so all has the site's label
		defer l.release()
		return l.site.remove()
	}
	own := make(chan error)
	go func() { own <- l.removeOwn() }()
	return errors.Join(l.site.remove(), <-own)
}
