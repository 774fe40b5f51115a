package machines

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/topology"
)

// agentCapabilities are those without which the agent cannot do its work.
var agentCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "SETPCAP", "NET_BIND_SERVICE"}

// containerSpec puts the machine's plan in the daemon's terms.
func (m *Machine) containerSpec() docker.ContainerSpec {
	spec := m.wholeSpec()
	if m.isHeld() {
		handOverNetwork(&spec, m.keeper.name())
	}
	return spec
}

// wholeSpec has the network settings, which may be for the machine's keeper.
func (m *Machine) wholeSpec() docker.ContainerSpec {
	spec := docker.ContainerSpec{
		Name: m.container, Image: m.supplies.image.ID, Labels: labels(m.lab.name, m.plan.Name),
		Args: []string{wire.AgentPath}, User: "0:0", Dir: "/", Owned: true,
		Networks: m.attachments, Ports: m.plan.Ports, Mounts: m.mounts(), Settings: m.settings(),
	}
	if m.resident != nil {
		spec.Labels = labels(m.lab.site.name, m.plan.Name)
	}
	if m.command.PID1 {
		spec.Args, spec.User, spec.Env = m.command.Args, m.command.User, m.env
		spec.Owned, spec.Lasting, spec.OpenStdin, spec.StopSignal = false, true, m.command.OpenStdin, m.command.StopSignal
	}
	// The daemon can make a missing folder on a disk that is read-only to the agent.
	if m.command.PID1 || spec.Settings.ReadOnly {
		spec.Dir = m.plan.RealPath(m.command.Dir)
	}
	return spec
}

func (m *Machine) settings() topology.Container {
	s, l := m.plan.Container, m.lab
	s.SecurityOpt = m.supplies.securityOpt
	s.ExtraHosts, s.DNS = l.site.moves.texts(s.ExtraHosts), l.site.moves.texts(s.DNS)
	if s.Network.Machine == "" && s.UTS == "" {
		s.Hostname = cmp.Or(s.Hostname, m.plan.Name[:min(len(m.plan.Name), 63)])
	}
	if len(s.DNS) == 0 && m.isSealed() {
		s.DNS = []string{deadResolver}
	}
	if len(m.attachments) == 0 && s.Network == (topology.Namespace{}) {
		s.Network.Mode = "none" // rather than the daemon's default bridge, which others share
	}
	if s.Network.Machine != "" {
		s.Network.Machine = m.networkContainer()
	}
	if s.IPC.Machine != "" {
		s.IPC.Machine = l.objectName(s.IPC.Machine)
	}
	shares := func(other *Machine) bool { return other.plan.Container.IPC.Machine == m.plan.Name }
	if s.IPC == (topology.Namespace{}) && slices.ContainsFunc(l.machines, shares) {
		s.IPC.Mode = "shareable"
	}
	s.VolumesFrom = slices.Clone(s.VolumesFrom)
	for i := range s.VolumesFrom {
		s.VolumesFrom[i].Machine = l.objectName(s.VolumesFrom[i].Machine)
	}
	kept := slices.Concat(m.withheldCapabilities(), m.watchCapabilities())
	s.CapAdd = slices.Concat(s.CapAdd, kept)
	s.CapDrop = slices.DeleteFunc(slices.Clone(s.CapDrop), func(c string) bool { return slices.Contains(kept, capabilityName(c)) })
	return s
}

// deadResolver is where the daemon sends the names that a sealed machine asks
// for and the lab lacks. Left to itself the daemon would wait on a server that
// is out of reach or, in older versions, pass them out through the host. On a
// surface or engine the agent denies them there. A service may want the port.
const deadResolver = "127.0.0.254"

// isSealed reports whether the machine is on internal networks alone.
func (m *Machine) isSealed() bool {
	return len(m.plan.Networks) > 0 && !slices.ContainsFunc(m.lab.plan.Networks, func(n topology.Network) bool {
		return !n.Internal && slices.ContainsFunc(m.plan.Networks, func(a topology.Attachment) bool { return a.Network == n.Name })
	})
}

// withheldCapabilities lists those that the file drops and the agent needs. The
// container gets them, and the agent keeps them from all that it starts.
func (m *Machine) withheldCapabilities() []string {
	s := &m.plan.Container
	names := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(c string) bool { return capabilityName(c) == name })
	}
	return slices.DeleteFunc(slices.Clone(agentCapabilities), func(name string) bool {
		dropped := names(s.CapDrop, name) || names(s.CapDrop, "ALL") && !names(s.CapAdd, "ALL")
		return s.Privileged || !dropped || names(s.CapAdd, name)
	})
}

func capabilityName(s string) string { return strings.TrimPrefix(strings.ToUpper(s), "CAP_") }

func (m *Machine) mounts() []topology.Mount {
	mounts := slices.Clone(m.plan.Mounts)
	for i := range mounts {
		mounts[i] = m.fromCopy(mounts[i])
		if mount := &mounts[i]; mount.Kind == topology.VolumeMount && mount.Source != "" {
			mount.Source = m.lab.volumes[mount.Source]
		}
	}
	// Left to the daemon, an image's volumes would carry no label to find them by.
	for _, target := range m.supplies.image.Volumes {
		covered := func(mount topology.Mount) bool {
			return strings.TrimRight(mount.Target, "/") == strings.TrimRight(target, "/")
		}
		if len(m.plan.Container.VolumesFrom) == 0 && !slices.ContainsFunc(mounts, covered) {
			mounts = append(mounts, topology.Mount{Kind: topology.VolumeMount, Target: target})
		}
	}
	mounts = slices.Concat(mounts, m.staged, m.traitMounts())
	for i := range mounts {
		mounts[i].Target = m.plan.RealPath(mounts[i].Target)
	}
	return append(mounts, m.supplies.mounts...)
}

// fillsSharedVolume reports whether creating the container may copy its image's
// files into a volume that another container is copying to as well.
func (m *Machine) fillsSharedVolume() bool {
	return !m.plan.Image.IsBase() && slices.ContainsFunc(m.plan.Mounts, func(mount topology.Mount) bool {
		return mount.Kind == topology.VolumeMount && mount.Source != "" && !mount.NoCopy
	})
}

func (m *Machine) setupRequest() wire.SetupRequest {
	p := m.plan
	req := wire.SetupRequest{
		User: cmp.Or(p.User, m.command.User), UID: p.UID, Login: p.Role.HasLogin(),
		Home: p.Home, Workspace: cmp.Or(p.Workspace, m.command.Dir), Private: p.Private,
		Groups: p.Container.GroupAdd, Env: m.env, Need: m.supplies.need, Foreign: diskOf(m.lab.plan, p).foreignTargets(),
		DropCapabilities: slices.Concat(m.withheldCapabilities(), m.watchCapabilities()), Server: m.sshServer(), Traits: m.traitsRequest(),
	}
	req.Barred = m.barredOnWire()
	m.addWatch(&req)
	for _, kit := range m.supplies.kits {
		req.Links = append(req.Links, kit.Links...)
	}
	if !m.command.PID1 {
		req.Files = slices.Clone(m.files)
	}
	if req.Login {
		req.Files = append(req.Files, m.lab.sshFiles...)
		if m.isSealed() {
			req.DenyNamesAt = deadResolver
		}
	}
	return req
}
