package compose

import (
	"errors"
	"strings"

	"github.com/twomachine/twomachine/internal/lab/trait"
	"github.com/twomachine/twomachine/topology"
)

// addTraits sets each machine's SSH server, and adds the traits from the top level, the service and the caller. Call it
// after defaults have been applied.
func (pl *planner) addTraits(all settings, given []string) {
	t := &pl.topology
	add := func(machine, name string, pos topology.Pos) {
		found, _ := errors.AsType[topology.Problems](t.AddTrait(machine, topology.Trait(name), pl.shown(pos)))
		pl.problems = append(pl.problems, found...)
	}
	for _, s := range pl.services {
		for _, name := range s.machineNames() {
			m := t.Machine(name)
			pl.setServer(s, m, all)
			for _, n := range all.traits {
				// A shared trait is left off, with no warning, where the lab runs no server for it to change.
				definition, _ := trait.Named(n.text())
				if m.Role.HasLogin() && (!definition.EngineOnly || m.Role == topology.Engine && !m.ImageSSHD) {
					add(name, n.text(), n.pos)
				}
			}
			for _, n := range s.own.traits {
				add(name, n.text(), n.pos)
			}
		}
	}
	for _, pair := range given {
		if machine, name, found := strings.Cut(pair, "="); found {
			add(machine, name, topology.Pos{})
		} else {
			pl.refuse(topology.Pos{}, "write MACHINE=TRAIT, as in engine="+pair, "the trait %q names no machine", pair)
		}
	}
}
