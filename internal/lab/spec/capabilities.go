package spec

import (
	"slices"
	"strings"
)

// agentCapabilities are those without which the agent cannot do its work.
var agentCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "SETPCAP", "NET_BIND_SERVICE"}

// HasCapability reports whether a list names a capability, in any of the ways that it can be spelt.
func HasCapability(list []string, name string) bool {
	plain := func(c string) string { return strings.TrimPrefix(strings.ToUpper(c), "CAP_") }
	return slices.ContainsFunc(list, func(c string) bool { return plain(c) == plain(name) })
}

// agentOnlyCapabilities lists those that the agent needs and the topology does not give.
// The container gets them, and the agent keeps them from every process that it starts.
func (m *Machine) agentOnlyCapabilities() []string {
	s := &m.Plan.Container
	dropped := slices.DeleteFunc(slices.Clone(agentCapabilities), func(name string) bool {
		dropped := HasCapability(s.CapDrop, name) || HasCapability(s.CapDrop, "ALL") && !HasCapability(s.CapAdd, "ALL")
		return s.Privileged || !dropped || HasCapability(s.CapAdd, name)
	})
	return append(dropped, m.watchCapabilities()...)
}

// watchCapabilities lists those that the agent lacks in order to watch paths. SYS_PTRACE lets it
// read any user's processes, and keeps setuid programs working. SYS_ADMIN only makes the watch
// quicker, and is too much to give to a process 1 that the agent does not start.
func (m *Machine) watchCapabilities() []string {
	s := &m.Plan.Container
	if len(m.Watched) == 0 || s.Privileged {
		return nil
	}
	needed := []string{"SYS_PTRACE"}
	if !m.Command.PID1 {
		needed = append(needed, "SYS_ADMIN")
	}
	return slices.DeleteFunc(needed, func(name string) bool {
		return HasCapability(s.CapAdd, name) || HasCapability(s.CapAdd, "ALL") && !HasCapability(s.CapDrop, name)
	})
}
