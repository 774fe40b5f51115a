package prepare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/twomachine/twomachine/topology"
)

var seccompOption = regexp.MustCompile(`^seccomp[=:]([^{].*)$`)

// readSeccomp puts each profile in the place of its file's name, as Compose
// does: the daemon takes only the text.
func (s *Machine) readSeccomp(t *topology.Topology, m *topology.Machine) error {
	s.SecurityOpt = slices.Clone(m.Container.SecurityOpt)
	for i, option := range s.SecurityOpt {
		match := seccompOption.FindStringSubmatch(option)
		if match == nil || match[1] == "unconfined" || match[1] == "builtin" {
			continue
		}
		name := match[1]
		if !filepath.IsAbs(name) && len(t.Files) > 0 {
			name = filepath.Join(filepath.Dir(t.Files[0]), name)
		}
		var profile bytes.Buffer
		data, err := os.ReadFile(name)
		if err == nil {
			err = json.Compact(&profile, data)
		}
		if err != nil {
			return topology.Problems{{
				Pos: m.Pos, Message: fmt.Sprintf("cannot read the seccomp profile %s of %s: %v", match[1], m.Name, err),
				Fix: "name a JSON file, relative to the first Compose file",
			}}
		}
		s.SecurityOpt[i] = "seccomp=" + profile.String()
	}
	return nil
}
