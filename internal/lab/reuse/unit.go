package reuse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/parallel"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// maxFiles is the largest number of files that a machine can have and still be restored. docs/speed.md has the measurement behind it.
const maxFiles = 25_000

var errTooLarge = fmt.Errorf("it has more than %d files", maxFiles)

// IgnoreFailedProof is set only by the test which shows that isolation depends on the proof.
var IgnoreFailedProof bool

// A unit is containers that are kept or replaced together, with their named volumes.
// It is one machine's container, unless machines share a volume.
type unit struct {
	// key is equal for the units that can take each other's place.
	key      string
	machines []string
	// whyNotReusable says why the unit can never be kept, or is empty.
	whyNotReusable string

	// lab is the name of the lab that the unit was made for.
	lab        string
	containers map[string]*container.Container
	volumes    map[string]string
	// proved holds the keys of the topologies whose logins have worked in it.
	proved map[string]bool
}

// planUnits divides the machines into units, none of which has its containers yet.
func planUnits(t *topology.Topology, machines []spec.Ingredients, addresses spec.Addresses) (units []*unit) {
	// With no lab's name in them, equal containers have equal specs.
	in := spec.Inputs{Machines: machines, Addresses: addresses, Volumes: map[string]string{}}
	for _, v := range t.Volumes {
		in.Volumes[v.Name] = keyOf(v)
	}
	for _, m := range spec.Containers(t, in) {
		u := &unit{key: keyOf(m.Container), machines: []string{m.Plan.Name}, whyNotReusable: whyContainerUnsafe(t, m),
			volumes: map[string]string{}}
		if provision.IsLargeImage(m.Container.Image, maxFiles) {
			u.whyNotReusable = errTooLarge.Error()
		}
		for _, mount := range m.Plan.Mounts {
			if mount.Kind == topology.VolumeMount && mount.Source != "" {
				u.volumes[mount.Source] = ""
			}
		}
		units = slices.DeleteFunc(units, u.absorb)
		units = append(units, u)
	}
	return units
}

// absorb adds another unit's machines to this one if the two share a volume, and reports whether it has.
func (u *unit) absorb(other *unit) bool {
	shared := func(volume string) bool { _, has := u.volumes[volume]; return has }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(other.volumes)), shared) {
		return false
	}
	u.key, u.machines, u.whyNotReusable = other.key+u.key, append(other.machines, u.machines...),
		cmp.Or(other.whyNotReusable, u.whyNotReusable)
	maps.Copy(u.volumes, other.volumes)
	return true
}

// snapshot has each agent list its disk, before anything has been set up there.
func (u *unit) snapshot(ctx context.Context, machines map[string]*spec.Machine) error {
	return parallel.Each(u.machines, func(_ int, name string) error {
		conn := u.containers[name].Agent.Conn
		if conn == nil {
			return errors.New("its agent did not start")
		}
		reply, err := wire.Snapshot.Call(ctx, conn, wire.SnapshotRequest{Save: machines[name].Overwrites, MaxFiles: maxFiles})
		if reply.TooLarge {
			provision.NoteLargeImage(ctx, machines[name].Container.Image, maxFiles)
			return errTooLarge
		}
		return err
	})
}

// restartAgents ends every process in the unit.
func (u *unit) restartAgents(ctx context.Context) error {
	return parallel.Each(u.machines, func(_ int, name string) error {
		if !u.containers[name].HasAgentAsInit() {
			return errors.New("it was frozen")
		}
		return u.containers[name].RestartAgent(ctx)
	})
}

// restoreDisks returns nil once every disk is proved to be as its snapshot has it. No process may be running in the unit.
func (u *unit) restoreDisks(ctx context.Context, addresses spec.Addresses) error {
	return parallel.Each(u.machines, func(_ int, name string) error {
		req := wire.RestoreRequest{NoKeeper: len(addresses.Attachments[name]) == 0}
		_, err := wire.RestoreMachine.Call(ctx, u.containers[name].Agent.Conn, req)
		if _, answered := errors.AsType[*wire.Error](err); answered && IgnoreFailedProof {
			return nil
		}
		if err != nil && len(u.machines) > 1 {
			return fmt.Errorf("on %s, %w", name, err)
		}
		return err
	})
}

func (u *unit) close() {
	for _, c := range u.containers {
		c.Close()
	}
}

// objects lists what the daemon holds for the unit. Anonymous volumes go with their containers.
func (u *unit) objects() (objects []docker.Object) {
	for _, c := range u.containers {
		objects = append(objects, docker.Object{Kind: docker.KindContainer, Name: c.Name},
			docker.Object{Kind: docker.KindVolume, Name: spec.HomeVolume(c.Name)})
	}
	for _, name := range u.volumes {
		objects = append(objects, docker.Object{Kind: docker.KindVolume, Name: name})
	}
	return objects
}

// isAlive reports whether every container is still there.
func (u *unit) isAlive() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(u.containers)), (*container.Container).HasExited)
}
