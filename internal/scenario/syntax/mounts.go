package syntax

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/topology"
)

// TopologyForRound returns the topology for one run of the scenario. A machine that mounts inline files can
// change them, so each run mounts a new copy. The caller calls remove once the lab is closed.
func (s *Scenario) TopologyForRound() (_ *topology.Topology, remove func(), _ error) {
	var mountsOwnFiles bool
	s.moveSources("", func() { mountsOwnFiles = true })
	if !mountsOwnFiles {
		return s.Topology, func() {}, nil
	}
	private, err := owner.TempDir()
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(private) } // twomachine prune removes a folder that stays
	// The files are one level below the private folder, so that any user of a machine can read it.
	dir := filepath.Join(private, "files")
	for _, m := range s.hostFiles {
		if err := m.write(dir); err != nil {
			remove()
			return nil, nil, err
		}
	}
	return s.moveSources(dir, func() {}), remove, nil
}

// moveSources returns a copy of the topology whose mounts of the scenario's
// files come from dir instead. It calls found for each one that is writable.
func (s *Scenario) moveSources(dir string, found func()) *topology.Topology {
	move := func(source string, readOnly bool) string {
		rel, err := filepath.Rel(s.unpacked, source)
		if s.unpacked == "" || err != nil || !filepath.IsLocal(rel) {
			return source
		}
		if !readOnly {
			found()
		}
		return filepath.Join(dir, rel)
	}
	t := *s.Topology
	t.Machines, t.Volumes = slices.Clone(t.Machines), slices.Clone(t.Volumes)
	for i := range t.Machines {
		mounts := slices.Clone(t.Machines[i].Mounts)
		for j, mount := range mounts {
			mounts[j].Source = move(mount.Source, mount.ReadOnly)
		}
		t.Machines[i].Mounts = mounts
	}
	for i, v := range t.Volumes {
		if device := v.DriverOpts["device"]; device != "" {
			t.Volumes[i].DriverOpts = maps.Clone(v.DriverOpts)
			t.Volumes[i].DriverOpts["device"] = move(device, false)
		}
	}
	return &t
}
