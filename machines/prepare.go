package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision"
	"github.com/twomachine/twomachine/stub"
	"github.com/twomachine/twomachine/topology"
)

// supplies are what one machine is made of.
type supplies struct {
	kits   []*provision.Kit
	need   []string
	files  []wire.File
	script stub.Script
	image  docker.Image
	// mounts holds a volume for each kit.
	mounts []topology.Mount
	// unshared holds the sources that must be copied, by the name that binds give.
	unshared map[string]bindSource
	// securityOpt is the plan's, with seccomp profiles read in.
	securityOpt []string
	// warnings name the programs that stand in for others.
	warnings topology.Problems
}

// Check builds each topology's Go packages and finds its programs, with no
// daemon. It returns an error or nil for each: [topology.Problems] for bad
// input, or one that matches [ErrUnavailable]. Progress is told if one
// program would stand in for another, as [Lab.Warnings] would be.
func Check(ctx context.Context, opts Options, topologies ...*topology.Topology) []error {
	progress := opts.progress()
	p := provision.New(nil, progress)
	var warnings topology.Problems
	errs := make([]error, len(topologies))
	for i, t := range topologies {
		all := make([]supplies, len(t.Machines))
		errs[i] = eachMachine(t, func(n int, m *topology.Machine) error { return all[n].gather(ctx, p, t, m) })
		for _, s := range all {
			warnings = append(warnings, s.warnings...)
		}
	}
	for _, w := range warnings.Sorted() {
		progress("warning: " + w.String())
	}
	return errs
}

// Prepare does ahead of time what Start would: it builds, pulls and copies. It
// returns an error or nil for each topology, as [Check] does. Bad input in any
// of them stops the work on all before a machine is made.
func (d *Daemon) Prepare(ctx context.Context, topologies ...*topology.Topology) []error {
	_, errs := d.prepare(ctx, topologies...)
	return errs
}

func (d *Daemon) prepare(ctx context.Context, topologies ...*topology.Topology) ([][]supplies, []error) {
	all, errs := make([][]supplies, len(topologies)), make([]error, len(topologies))
	for i, t := range topologies {
		all[i], errs[i] = make([]supplies, len(t.Machines)), t.Validate()
	}
	for _, work := range []func(context.Context, *topology.Topology, []supplies) error{d.prepareHost, d.findUnshared, d.fetchImages, d.copyKits} {
		if _, bad := errors.AsType[topology.Problems](worst(errs...)); bad {
			break
		}
		for i, t := range topologies {
			if errs[i] == nil {
				errs[i] = work(ctx, t, all[i])
			}
		}
	}
	return all, errs
}

func eachMachine(t *topology.Topology, work func(int, *topology.Machine) error) error {
	errs := make([]error, len(t.Machines))
	var wg sync.WaitGroup
	for i := range t.Machines {
		wg.Go(func() { errs[i] = work(i, &t.Machines[i]) })
	}
	wg.Wait()
	return worst(errs...)
}

// worst returns all the bad input among errs, or else the first failure, or
// else the first reason why a lab could not run here.
func worst(errs ...error) error {
	var problems topology.Problems
	var failure, unavailable error
	for _, err := range errs {
		switch ps, bad := errors.AsType[topology.Problems](err); {
		case bad:
			problems = append(problems, ps...)
		case errors.Is(err, ErrUnavailable):
			unavailable = cmp.Or(unavailable, err)
		case failure == nil:
			failure = err
		}
	}
	for _, err := range []error{problems.Err(), failure} {
		if err != nil {
			return err
		}
	}
	return unavailable
}

func (s *supplies) gather(ctx context.Context, p *provision.Provisioner, t *topology.Topology, m *topology.Machine) error {
	goKit, goErr := p.GoKit(ctx, m.Go)
	hostKit, need, hostErr := p.HostKit(ctx, m)
	// The Go programs come last, so that their links win.
	s.kits = slices.DeleteFunc([]*provision.Kit{p.Agent(), hostKit, goKit}, func(k *provision.Kit) bool { return k == nil })
	s.need, s.warnings = need, provision.Warnings(m, hostKit, goKit)
	return worst(goErr, hostErr, s.checkWrites(t, m), s.readScript(m), s.readSeccomp(t, m))
}

func (d *Daemon) prepareHost(ctx context.Context, t *topology.Topology, all []supplies) error {
	return eachMachine(t, func(i int, m *topology.Machine) error {
		all[i].addTrust(t, m)
		return worst(checkRealKeys(t), all[i].gather(ctx, d.provisioner, t, m), all[i].readFiles(m), checkBinds(t, m))
	})
}

func (d *Daemon) copyKits(ctx context.Context, t *topology.Topology, all []supplies) error {
	return eachMachine(t, func(i int, _ *topology.Machine) error {
		for _, kit := range all[i].kits {
			volume, err := d.provisioner.Volume(ctx, kit)
			if err != nil {
				return err
			}
			all[i].mounts = append(all[i].mounts, topology.Mount{Kind: topology.VolumeMount, Source: volume, Target: kit.Target, ReadOnly: true, NoCopy: true})
		}
		return nil
	})
}

// readFiles loads the machine's secrets and configs, so that the daemon need
// not share the host's disk.
func (s *supplies) readFiles(m *topology.Machine) error {
	var problems topology.Problems
	for _, f := range m.Files {
		add := func(rel string, data []byte, mode fs.FileMode) {
			s.files = append(s.files, wire.File{Path: path.Join(f.Target, rel), Data: data, Mode: cmp.Or(f.Mode, 0o444|mode&0o111), UID: f.UID, GID: f.GID})
		}
		if f.Source == "" {
			add(".", []byte(f.Content), 0)
			continue
		}
		err := filetree.Walk(f.Source, func(rel, name string, info fs.FileInfo) error {
			if info.IsDir() {
				return nil
			}
			data, err := os.ReadFile(name)
			add(rel, data, info.Mode())
			return err
		})
		if err != nil {
			problems = append(problems, topology.Problem{
				Pos: f.Pos, Message: fmt.Sprintf("cannot read the file for %s: %v", f.Target, err),
				Fix: "create it, or correct the path, which is relative to the Compose file",
			})
		}
	}
	return problems.Err()
}
