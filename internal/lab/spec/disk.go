package spec

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// A disk is the mounts of one machine. Some are foreign: their files outlive the
// lab or cannot be written. A lab never writes to those as it sets a machine up.
type disk struct {
	plan   *topology.Topology
	mounts []topology.Mount
}

func diskOf(t *topology.Topology, m *topology.Machine) disk {
	var mounts []topology.Mount
	for _, from := range m.Container.VolumesFrom {
		for _, mount := range diskOf(t, t.Machine(from.Machine)).mounts {
			mount.ReadOnly = mount.ReadOnly || from.ReadOnly
			if mount.Kind != topology.TmpfsMount {
				mounts = append(mounts, mount)
			}
		}
	}
	return disk{t, append(mounts, m.Mounts...)}
}

// IsBelow reports whether a path is dir or is within it.
func IsBelow(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// mountOf returns the mount that a path is on, which is zero for the image's disk.
func (d disk) mountOf(name string) (deepest topology.Mount) {
	for _, mount := range d.mounts {
		if IsBelow(name, mount.Target) && len(mount.Target) >= len(deepest.Target) {
			deepest = mount
		}
	}
	return deepest
}

// isForeign reports whether a mount's files outlive the lab, or cannot be written.
func (d disk) isForeign(mount topology.Mount) bool {
	lasting := func(v topology.Volume) bool {
		return v.Name == mount.Source && (v.External != "" || v.DriverOpts["device"] != "" && v.DriverOpts["type"] != "tmpfs")
	}
	return mount.Kind == topology.BindMount || mount.ReadOnly ||
		mount.Kind == topology.VolumeMount && slices.ContainsFunc(d.plan.Volumes, lasting)
}

func (d disk) isShared(mount topology.Mount) bool {
	isSameVolume := func(other topology.Mount) bool {
		isSameLine := other.Pos == mount.Pos && other.Target == mount.Target // which is all that identifies an anonymous volume
		return other.Kind == topology.VolumeMount && other.Source == mount.Source && (mount.Source != "" || isSameLine)
	}
	var users int
	for i := range d.plan.Machines {
		if slices.ContainsFunc(diskOf(d.plan, &d.plan.Machines[i]).mounts, isSameVolume) {
			users++
		}
	}
	return mount.Kind == topology.VolumeMount && mount.Pos != (topology.Pos{}) && users > 1
}

func (d disk) foreignTargets() (targets []string) {
	for _, mount := range d.mounts {
		if d.isForeign(mount) {
			targets = append(targets, mount.Target)
		}
	}
	return targets
}

// requiredWrites lists the files that a lab must be able to write on a machine.
func requiredWrites(m *topology.Machine, links []wire.Link) (paths []string) {
	if m.Role.HasLogin() {
		paths = append([]string{"/etc/passwd", "/etc/group"}, clientPaths(m)...)
	}
	if m.Has(topology.PasswordLogin) || m.Has(topology.SudoPassword) {
		paths = append(paths, "/etc/shadow")
	}
	if m.Has(topology.Sudo) || m.Has(topology.SudoPassword) {
		paths = append(paths, "/etc/sudoers")
	}
	for _, link := range links {
		if link.Replace {
			paths = append(paths, link.Path)
		}
	}
	return paths
}

// CheckWrites refuses a foreign mount over a file that the lab has to write.
func CheckWrites(t *topology.Topology, m *topology.Machine, links []wire.Link) error {
	d := diskOf(t, m)
	for _, name := range requiredWrites(m, links) {
		if mount := d.mountOf(name); d.isForeign(mount) {
			return topology.Problems{{
				Pos: mount.Pos, Fix: "mount it elsewhere, or mount single files or folders below it",
				Message: fmt.Sprintf("a lab has to write %s on %s, and does not write to what is mounted at %s", name, m.Name, mount.Target),
			}}
		}
	}
	return nil
}

// MustBeMounted reports whether a secret or config that was written to that path would land on the host, or on another machine.
func MustBeMounted(t *topology.Topology, m *topology.Machine, name string) bool {
	d := diskOf(t, m)
	return d.isForeign(d.mountOf(name)) || d.isShared(d.mountOf(name))
}
