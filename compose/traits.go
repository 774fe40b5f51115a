package compose

import (
	"cmp"
	"errors"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// addTraits sets each machine's SSH server, and adds the traits from the top level, the service and the caller. Call it
// after defaults have been applied.
func (pl *planner) addTraits(all settings, given []string) {
	t := &pl.topology
	add := func(machine, trait string, pos topology.Pos) {
		found, _ := errors.AsType[topology.Problems](t.AddTrait(machine, topology.Trait(trait), pl.shown(pos)))
		pl.problems = append(pl.problems, found...)
	}
	for _, s := range pl.services {
		for _, name := range s.machineNames() {
			m := t.Machine(name)
			m.OpenSSH = m.Role == topology.Engine && cmp.Or(s.own.sshd, all.sshd) == "openssh"
			if s.own.sshd != "" && m.Role != topology.Engine {
				s.warn(s.at(extensionKey, "sshd"), "move it to an engine", "sshd is ignored on %s: only engines have an SSH server", s.name)
			}
			for _, n := range all.traits {
				// Skip engine-only traits on surfaces without a warning.
				trait := topology.Trait(n.text())
				if m.Role == topology.Engine || m.Role == topology.Surface && trait != topology.Banner && trait != topology.LoginNoise {
					add(name, n.text(), n.pos)
				}
			}
			for _, n := range s.own.traits {
				add(name, n.text(), n.pos)
			}
		}
	}
	for _, pair := range given {
		if machine, trait, found := strings.Cut(pair, "="); found {
			add(machine, trait, topology.Pos{})
		} else {
			pl.refuse(topology.Pos{}, "write MACHINE=TRAIT, as in engine="+pair, "the trait %q names no machine", pair)
		}
	}
}
