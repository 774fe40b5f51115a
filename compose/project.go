package compose

import (
	"slices"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// sections are the top-level keys whose children are entries.
var sections = []string{"services", "networks", "volumes", "secrets", "configs"}

// A project holds the content of several files, grouped by entry but not yet merged. Overrides, include and extends all
// add layers to an entry, so every value keeps its position and the folder that its relative paths start from.
type project struct {
	entries []*entry
	byID    map[entryID]*entry
	// settings are the top-level x-twomachine mappings, in order.
	settings []layer
}

type entryID struct{ section, name string }

// An entry is one service, network, volume, secret or config.
type entry struct {
	entryID
	// pos and dir come from the first file that defines the entry.
	pos topology.Pos
	dir string
	// env holds that file's variables if the file is included, and is otherwise nil.
	env variables
	// layers are its definitions; later ones win.
	layers []layer
}

// A layer is one definition of an entry.
type layer struct {
	*node
	// dir is where its relative paths start.
	dir string
	// extended is set once the layers that this layer extends have been inserted before it.
	extended bool
}

func newProject() *project { return &project{byID: map[entryID]*entry{}} }

func (p *project) entry(section, name string) *entry { return p.byID[entryID{section, name}] }

func (p *project) section(section string) []*entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return e.section != section })
}

func (p *project) names(section string) []string {
	var names []string
	for _, e := range p.section(section) {
		names = append(names, e.name)
	}
	return names
}

func (p *project) add(e *entry) {
	if present := p.byID[e.entryID]; present != nil {
		present.layers = slices.Concat(present.layers, e.layers)
		return
	}
	p.byID[e.entryID] = e
	p.entries = append(p.entries, e)
}

// addProject adds the entries of other to p, as overrides.
func (p *project) addProject(other *project) {
	for _, e := range other.entries {
		p.add(e)
	}
	p.settings = append(p.settings, other.settings...)
}

// addDocument adds the entries of a document to p, as overrides.
func (p *project) addDocument(document *node, dir string) {
	p.applyResets(document)
	for _, section := range sections {
		if group := document.child(section); group != nil && group.shape == mapping {
			for _, n := range group.live() {
				p.add(&entry{entryID: entryID{section, n.key}, pos: n.pos, dir: dir, layers: []layer{{node: n, dir: dir}}})
			}
		}
	}
	if n := document.child(extensionKey); n != nil {
		p.settings = append(p.settings, layer{node: n})
	}
}

// applyResets removes what the document's !reset and !override tags name.
func (p *project) applyResets(document *node) {
	for _, group := range document.children {
		switch {
		case group.key == extensionKey:
			p.settings = layersUnder(p.settings, group)
		case group.replaces:
			for _, e := range p.section(group.key) {
				e.layers = nil
			}
		default:
			for _, n := range group.children {
				if e := p.entry(group.key, n.key); e != nil {
					e.layers = layersUnder(e.layers, n)
				}
			}
		}
	}
}

// dropEmpty removes the entries that were reset and never defined again.
func (p *project) dropEmpty() {
	p.entries = slices.DeleteFunc(p.entries, func(e *entry) bool {
		if len(e.layers) == 0 {
			delete(p.byID, e.entryID)
		}
		return len(e.layers) == 0
	})
}

func layersUnder(layers []layer, later *node) []layer {
	var kept []layer
	for _, l := range layers {
		l.node = l.under(later)
		if l.node != nil {
			kept = append(kept, l)
		}
	}
	return kept
}

// find returns the last value written under a path of keys, or nil.
func (e *entry) find(path ...string) *node {
	for _, l := range slices.Backward(e.layers) {
		if n := l.child(path...); !n.isNull() {
			return n
		}
	}
	return nil
}

// at returns the position of a path of keys, or of the longest prefix of the path that exists.
func (e *entry) at(path ...string) topology.Pos {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if n := e.find(path...); n != nil {
			return n.pos
		}
	}
	return e.pos
}

// mention returns the position of the last item that mentions word, under the first of the keys that has such an item.
func (e *entry) mention(word string, keys ...string) topology.Pos {
	for _, key := range keys {
		for _, l := range slices.Backward(e.layers) {
			for _, item := range slices.Backward(l.child(key).items()) {
				if item.mentions(word) {
					return item.pos
				}
			}
		}
	}
	return e.at(keys[0])
}

// itemAt returns the position of the last matching item under a path of keys. If no item matches, it returns the path's
// position.
func (e *entry) itemAt(match func(*node) bool, path ...string) topology.Pos {
	for _, l := range slices.Backward(e.layers) {
		for _, item := range slices.Backward(l.child(path...).items()) {
			if match(item) {
				return item.pos
			}
		}
	}
	return e.at(path...)
}

func hasText(text string) func(*node) bool {
	return func(n *node) bool { return n.text() == text }
}

// mentions reports whether word is n's key, a field of a short form such as "data:/db", or a value of a long form. A
// relative path matches an absolute path that ends with it.
func (n *node) mentions(word string) bool {
	matches := func(field string) bool {
		field = strings.TrimSuffix(field, "/")
		return field == word || field != "" && !strings.HasPrefix(field, "/") && strings.HasSuffix(word, "/"+strings.TrimPrefix(field, "./"))
	}
	return n.key == word || slices.ContainsFunc(strings.Split(n.text(), ":"), matches) ||
		slices.ContainsFunc(n.children, func(c *node) bool { return matches(c.text()) })
}

func (e *entry) hasRejected() bool {
	return slices.ContainsFunc(e.layers, func(l layer) bool { return l.hasRejected() })
}
