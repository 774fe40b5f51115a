// Package prune removes the objects that dead runs left on a daemon. It also starts the watcher, a separate process
// that cleans up as soon as this process dies.
package prune

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/owner"
)

// startGrace is how long a lab with an unknown owner may have no running container. It is longer than any lab needs
// between creating its network and starting its first container.
const startGrace = 3 * time.Minute

// fillGrace is how long an unknown owner may take to fill a volume.
const fillGrace = time.Hour

var labKinds = []docker.Kind{docker.KindContainer, docker.KindNetwork, docker.KindVolume}

// Dead removes the labs whose owners have exited, and returns the removed objects. If an owner's process is not visible
// from here, as with a shared daemon, Dead checks the lab's containers instead: they stop when the owner's streams
// close.
func Dead(ctx context.Context, c *docker.Client) ([]docker.Object, error) {
	objects, err := c.List(ctx, docker.OwnerLabel, labKinds...)
	if err != nil {
		return nil, err
	}
	unfinished, err := unfinishedVolumes(ctx, c)
	if err != nil {
		return nil, err
	}
	labs := map[string][]docker.Object{}
	for _, o := range objects {
		labs[o.Labels[docker.LabLabel]] = append(labs[o.Labels[docker.LabLabel]], o)
	}
	j := abandonChecker{now: func() (time.Time, error) { return c.Now(ctx) }}
	var dead []docker.Object
	for _, lab := range labs {
		if j.abandoned(lab, docker.OwnerLabel, startGrace) {
			dead = append(dead, lab...)
		}
	}
	for _, v := range unfinished {
		if j.abandoned([]docker.Object{v}, docker.WriterLabel, fillGrace) {
			dead = append(dead, v)
		}
	}
	owner.RemoveTemp(func(id owner.ID) bool { return id.State() == owner.Dead })
	return dead, errors.Join(j.err, c.Remove(ctx, dead...))
}

type abandonChecker struct {
	now  func() (time.Time, error)
	time time.Time
	err  error
}

func (j *abandonChecker) abandoned(objects []docker.Object, ownerLabel string, grace time.Duration) bool {
	if state := owner.ID(objects[0].Labels[ownerLabel]).State(); state != owner.Unknown {
		return state == owner.Dead
	}
	if slices.ContainsFunc(objects, func(o docker.Object) bool { return o.Running }) {
		return false
	}
	if j.time.IsZero() && j.err == nil {
		j.time, j.err = j.now()
	}
	return j.err == nil && !slices.ContainsFunc(objects, func(o docker.Object) bool { return j.time.Sub(o.Created) < grace })
}

// unfinishedVolumes lists the cached volumes that have no marker volume.
func unfinishedVolumes(ctx context.Context, c *docker.Client) ([]docker.Object, error) {
	volumes, err := c.List(ctx, docker.CacheLabel, docker.KindVolume)
	return unmarked(volumes), err
}

func unmarked(volumes []docker.Object) []docker.Object {
	filled := map[string]bool{}
	for _, v := range volumes {
		filled[v.Labels[docker.CompleteLabel]] = true
	}
	return slices.DeleteFunc(slices.Clone(volumes), func(v docker.Object) bool { return filled[v.Name] || v.Labels[docker.WriterLabel] == "" })
}

// Cache removes the cached volumes and images that no lab is using, and
// returns the objects that it removed and the objects that it had to keep.
func Cache(ctx context.Context, c *docker.Client) (removed, kept []docker.Object, err error) {
	return cache(ctx, c, docker.CacheLabel)
}

// cache is like Cache, but considers only the objects that have the label.
func cache(ctx context.Context, c *docker.Client, label string) (removed, kept []docker.Object, err error) {
	objects, err := c.List(ctx, label, docker.KindVolume, docker.KindImage)
	if err != nil {
		return nil, nil, err
	}
	// No container uses a volume just before and after it is written, so the daemon would allow its removal. Treat such a
	// volume as in use. Dead removes it if its writer has exited.
	inUse := map[string]bool{}
	for _, v := range unmarked(objects) {
		inUse[v.Name] = true
	}
	// Remove markers last, and only if the volumes that they point to were removed.
	slices.SortStableFunc(objects, func(a, b docker.Object) int {
		return len(a.Labels[docker.CompleteLabel]) - len(b.Labels[docker.CompleteLabel])
	})
	for _, o := range objects {
		removeErr := docker.ErrInUse
		if !inUse[o.Name] && !inUse[o.Labels[docker.CompleteLabel]] {
			removeErr = c.Remove(ctx, o)
		}
		switch {
		case removeErr == nil:
			removed = append(removed, o)
		case errors.Is(removeErr, docker.ErrInUse):
			inUse[o.Name] = true
			kept = append(kept, o)
		default:
			return removed, kept, removeErr
		}
	}
	return removed, kept, ctx.Err()
}
