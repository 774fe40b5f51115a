package compose

import (
	"cmp"
	"path/filepath"
)

// maxExtends bounds the definitions that a service inherits.
const maxExtends = 100

// bases resolves extends for the files that share one set of variables.
type bases struct {
	*reader
	env variables
	// files holds the files that were read for their services, by name.
	files map[string]*project
	// open holds the services whose bases are being resolved.
	open map[*entry]bool
}

// extend inserts the layers of the services that e extends before e's own layers. A base service without a file is
// looked up in p.
func (b *bases) extend(p *project, e *entry) {
	b.open[e] = true
	defer delete(b.open, e)
	var inherited []layer
	for i, l := range e.layers {
		if !l.extended {
			e.layers[i].extended = true
			inherited = append(inherited, layersUnder(b.base(p, e.name, l), l.node)...)
		}
	}
	e.layers = append(inherited, e.layers...)
}

// base returns the layers of the service that l extends, if any.
func (b *bases) base(p *project, service string, l layer) []layer {
	extends := l.child("extends")
	name := cmp.Or(extends.child("service"), extends)
	if name.text() == "" || extends.hasRejected() {
		return nil // the schema check reports any mistake here
	}
	if file := extends.child("file"); file.text() != "" {
		p = b.file(file, l.dir)
		if b.incomplete {
			return nil
		}
	}
	base := p.entry("services", name.text())
	switch {
	case base == nil:
		b.reject(name, suggest(name.text(), p.names("services"), "name a service of this file, or give the file that has it"),
			"%s extends %s, which is not defined", service, name.text())
	case b.open[base]:
		b.reject(name, "remove one extends from the cycle", "%s extends itself, directly or through others", service)
	default:
		b.extend(p, base)
		if len(base.layers) < maxExtends {
			return base.layers
		}
		b.reject(name, "shorten the chain", "%s extends a chain of more than %d services", service, maxExtends)
	}
	return nil
}

func (b *bases) file(n *node, dir string) *project {
	name := resolve(dir, n.text())
	if b.files[name] == nil {
		p := newProject()
		for _, document := range b.expand(b.follow(n, dir), b.env) {
			p.addDocument(document, filepath.Dir(name))
		}
		p.dropEmpty()
		b.files[name] = p
	}
	return b.files[name]
}
