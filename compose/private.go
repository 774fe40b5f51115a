package compose

import (
	"path"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// A privatePath is a path that must exist on only one machine.
type privatePath struct {
	machine, path string
	// pos is the position of the key that sets the path, or of the service if the path is a default.
	pos       topology.Pos
	isDefault bool
}

// warnSharedPaths warns about private paths that will fail the proof. This is not an error: a failed proof is a test
// result, and another layout may pass.
func (pl *planner) warnSharedPaths() {
	if pl.topology.Layout == topology.Same {
		return
	}
	var earlier []privatePath
	warned := map[topology.Pos]bool{} // replicas share their keys
	for _, s := range pl.services {
		for _, p := range s.privatePaths() {
			if i := slices.IndexFunc(earlier, p.clashes); i >= 0 {
				outer, inner, pos := earlier[i], p, p.pos
				if len(inner.path) < len(outer.path) {
					outer, inner = inner, outer
				}
				if p.isDefault {
					pos = earlier[i].pos
				}
				what := inner.path
				if what == outer.path {
					what = "it too"
				}
				if !warned[pos] {
					pl.warn(pos, "give each machine its own working_dir, and its own home and private paths under "+extensionKey,
						"the proof that paths differ will fail: %s is private to %s, but %s has %s", outer.path, outer.machine, inner.machine, what)
				}
				warned[pos] = true
			}
			earlier = append(earlier, p)
		}
	}
}

// clashes reports whether the paths belong to different machines and one contains the other.
func (p privatePath) clashes(other privatePath) bool {
	a, b := p.path+"/", other.path+"/"
	return p.machine != other.machine && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// privatePaths lists the private paths of all the service's machines. Call it after defaults have been applied.
func (s *service) privatePaths() []privatePath {
	var all []privatePath
	for _, name := range s.machineNames() {
		m := s.topology.Machine(name)
		for _, p := range m.PrivatePaths() {
			gives := func(n *node) bool { return n != nil && path.Clean(n.text()) == p }
			found := privatePath{machine: name, path: p}
			switch {
			case gives(s.find("working_dir")):
				found.pos = s.at("working_dir")
			case gives(s.find(extensionKey, "home")):
				found.pos = s.at(extensionKey, "home")
			case slices.Contains(m.Private, p):
				found.pos = s.itemAt(gives, extensionKey, "private")
			default:
				found.pos, found.isDefault = s.pos, true
			}
			all = append(all, found)
		}
	}
	return all
}
