package compose

import (
	"path/filepath"

	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/topology"
)

const defaultScript = "model.yaml"

// findScript sets a model's script: the file that the service names, or else model.yaml beside the Compose file.
func (s *service) findScript(named *node) {
	var file string
	switch {
	case named == nil && s.plan.Role == topology.Model && filepath.IsAbs(s.pos.File):
		file = filepath.Join(filepath.Dir(s.pos.File), defaultScript)
	case named == nil:
	case s.plan.Role != topology.Model:
		s.refuse(named.pos, "move it to the model, or give this service role: model", "%s is not a model, so it can have no script", s.name)
	default:
		file = resolve(filepath.Dir(named.pos.File), named.text())
		if !exists(file) {
			s.refuse(named.pos,
				"create it, or correct the path, which is relative to this file", "the script %s does not exist", textfile.Display(file))
		}
	}
	if file != "" && exists(file) {
		s.plan.Script = topology.Script{File: file, Origin: s.shown(topology.Pos{File: file})}
	}
}
