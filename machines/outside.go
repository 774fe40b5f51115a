package machines

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// A disk is the mounts of one machine. Some hold files that are not that
// machine's to change, and a lab never writes to those as it sets up.
type disk struct {
	plan   *topology.Topology
	mounts []topology.Mount
}

func diskOf(t *topology.Topology, m *topology.Machine) disk {
	var mounts []topology.Mount
	for _, from := range m.Container.VolumesFrom {
		for _, mount := range diskOf(t, t.Machine(from.Machine)).mounts {
			if mount.ReadOnly = mount.ReadOnly || from.ReadOnly; mount.Kind != topology.TmpfsMount {
				mounts = append(mounts, mount)
			}
		}
	}
	return disk{t, append(mounts, m.Mounts...)}
}

func isBelow(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// mountOf returns the mount that a path is on, which is zero for the image's disk.
func (d disk) mountOf(name string) (deepest topology.Mount) {
	for _, mount := range d.mounts {
		if isBelow(name, mount.Target) && len(mount.Target) >= len(deepest.Target) {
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
	return mount.Kind == topology.BindMount || mount.ReadOnly || mount.Kind == topology.VolumeMount && slices.ContainsFunc(d.plan.Volumes, lasting)
}

func (d disk) isShared(mount topology.Mount) bool {
	var users int
	for i := range d.plan.Machines {
		if slices.ContainsFunc(diskOf(d.plan, &d.plan.Machines[i]).mounts, func(other topology.Mount) bool {
			return other.Kind == topology.VolumeMount && other.Source == mount.Source && (mount.Source != "" || other.Pos == mount.Pos && other.Target == mount.Target)
		}) {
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

// checkWrites refuses a foreign mount over what the lab has to write.
func (s *supplies) checkWrites(t *topology.Topology, m *topology.Machine) error {
	var writes []string
	if m.Role.HasLogin() {
		writes = []string{"/etc/passwd", "/etc/group", sshConfigPath, knownHostsPath, identityPath}
	}
	for _, kit := range s.kits {
		for _, link := range kit.Links {
			if link.Replace {
				writes = append(writes, link.Path)
			}
		}
	}
	d := diskOf(t, m)
	for _, name := range writes {
		if mount := d.mountOf(name); d.isForeign(mount) {
			return topology.Problems{{
				Pos: mount.Pos, Fix: "mount it elsewhere, or mount single files or folders below it",
				Message: fmt.Sprintf("a lab has to write %s on %s, and does not write to what is mounted at %s", name, m.Name, mount.Target),
			}}
		}
	}
	return nil
}

// stageFiles takes out of the machine's secrets and configs those that would
// land on the host, or on another machine. They are mounted instead, as Compose
// mounts them, from copies that go with the lab.
func (m *Machine) stageFiles() (staged []wire.File) {
	d := diskOf(m.lab.plan, m.plan)
	for _, f := range m.supplies.files {
		f.Data = []byte(m.lab.site.moves.text(string(f.Data)))
		if mount := d.mountOf(f.Path); d.isForeign(mount) || d.isShared(mount) {
			staged = append(staged, f)
		} else {
			m.files = append(m.files, f)
		}
	}
	return staged
}
