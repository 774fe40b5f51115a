package compose

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/twomachine/twomachine/topology"
)

func (s *service) container() topology.Container {
	c := &s.config
	container := topology.Container{
		Hostname: c.Hostname, DomainName: c.DomainName, Labels: s.labels(), ExtraHosts: hosts(c.ExtraHosts),
		DNS: c.DNS, DNSOptions: c.DNSOpts, DNSSearch: c.DNSSearch,
		CapAdd: c.CapAdd, CapDrop: c.CapDrop, GroupAdd: c.GroupAdd, SecurityOpt: c.SecurityOpt, Privileged: c.Privileged,
		Sysctls: c.Sysctls, StorageOpt: c.StorageOpt, DeviceCgroupRules: c.DeviceCgroupRules,
		Runtime: c.Runtime, Cgroup: c.Cgroup, CgroupParent: c.CgroupParent, UTS: c.Uts, UserNS: c.UserNSMode,
		IPC: s.namespace("ipc", c.Ipc), VolumesFrom: s.volumesFrom(), Limits: s.limits(),
	}
	for _, name := range sortedKeys(c.Ulimits) {
		u := c.Ulimits[name]
		container.Ulimits = append(container.Ulimits, topology.Ulimit{
			Name: name, Soft: int64(cmp.Or(u.Single, u.Soft)), Hard: int64(cmp.Or(u.Single, u.Hard)),
		})
	}
	for _, d := range c.Devices {
		if !strings.HasPrefix(d.Source, "/") && strings.Contains(d.Source, "=") {
			s.warn(s.mention(d.Source, "devices"),
				"name it by its path under /dev", "the CDI device %s is left out: a lab does not reserve devices", d.Source)
			continue
		}
		container.Devices = append(container.Devices, topology.Device{
			Source: d.Source, Target: cmp.Or(d.Target, d.Source), Permissions: cmp.Or(d.Permissions, "rwm"),
		})
	}
	return container
}

// labels merges label_file and labels. labels takes precedence.
func (s *service) labels() map[string]string {
	labels := variables{}
	for _, path := range s.config.LabelFiles {
		envFile{path: path, from: s.mention(path, "label_file")}.readInto(s.report, labels, nil)
	}
	return unlessEmpty(variables(s.config.Labels).over(labels))
}

// namespace reads the value of ipc or network_mode.
func (s *service) namespace(key, value string) topology.Namespace {
	if name, ok := strings.CutPrefix(value, types.ServicePrefix); ok {
		return topology.Namespace{Machine: s.joined(name, s.at(key))}
	}
	if strings.HasPrefix(value, types.ContainerPrefix) {
		s.warnExternalContainer(s.at(key), value)
		return topology.Namespace{}
	}
	return topology.Namespace{Mode: value}
}

func (s *service) volumesFrom() []topology.VolumesFrom {
	var all []topology.VolumesFrom
	for _, value := range s.config.VolumesFrom {
		name, mode, _ := strings.Cut(value, ":")
		pos := s.mention(name, "volumes_from")
		if strings.HasPrefix(value, types.ContainerPrefix) {
			s.warnExternalContainer(pos, value)
		} else {
			all = append(all, topology.VolumesFrom{Machine: s.joined(name, pos), ReadOnly: mode == "ro"})
		}
	}
	return all
}

// joined returns the first machine of a service whose container this service shares. An undefined or disabled service
// is reported by dependencies.
func (s *service) joined(name string, pos topology.Pos) string {
	if machines := s.machinesOf(name); len(machines) > 0 {
		return machines[0]
	}
	if e := s.project.entry("services", name); s.used[e] || e != nil && !s.config.DependsOn[name].Required {
		s.refuse(pos, "give it a replica and enable its profile", "%s is joined to %s, which has no machine in the lab", s.name, name)
	}
	return ""
}

func (s *service) warnExternalContainer(pos topology.Pos, value string) {
	s.warn(pos, "name a service of this file instead", "%s is ignored: a lab knows no containers but its own", value)
}

func (s *service) limits() topology.Limits {
	c := &s.config
	var most, least types.Resource
	if c.Deploy != nil {
		most = *cmp.Or(c.Deploy.Resources.Limits, &most)
		least = *cmp.Or(c.Deploy.Resources.Reservations, &least)
	}
	if n := s.find("mem_swappiness"); n != nil && c.MemSwappiness == 0 {
		s.warn(n.pos, "to forbid swap, set memswap_limit to mem_limit", "mem_swappiness 0 is ignored: a lab takes it for the daemon's default")
	}
	// Convert through text, so that 0.1 does not become 0.10000000149.
	cpus, _ := strconv.ParseFloat(strconv.FormatFloat(float64(singleLimit(s, "cpus", c.CPUS, most.NanoCPUs.Value())), 'f', -1, 32), 64)
	return topology.Limits{
		Memory:            int64(singleLimit(s, "mem_limit", c.MemLimit, most.MemoryBytes)),
		MemoryReservation: int64(singleLimit(s, "mem_reservation", c.MemReservation, least.MemoryBytes)),
		MemorySwap:        int64(c.MemSwapLimit), MemorySwappiness: int64(c.MemSwappiness), ShmSize: int64(c.ShmSize),
		CPUs: cpus, CPUShares: c.CPUShares, CPUPeriod: c.CPUPeriod, CPUQuota: c.CPUQuota, CPUSet: c.CPUSet,
		Pids: singleLimit(s, "pids_limit", c.PidsLimit, most.Pids), OOMScoreAdj: int(c.OomScoreAdj), OOMKillDisable: c.OomKillDisable,
	}
}

// singleLimit returns a limit that may be set under key or under deploy. It reports a problem if the two values differ.
func singleLimit[T comparable](s *service, key string, own, deployed T) T {
	if cmp.Or(own, deployed) != cmp.Or(deployed, own) {
		s.refuse(s.at(key), "keep one of the two", "the %s of %s differs from the limit under deploy.resources", key, s.name)
	}
	return cmp.Or(own, deployed)
}
