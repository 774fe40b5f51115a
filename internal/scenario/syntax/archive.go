package scenarios

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/input/unpacked"
	"github.com/twomachine/twomachine/topology"
)

const (
	// nameColumn is where a name begins in "-- NAME --".
	nameColumn = 4
	// maxName is that of a path on Linux.
	maxName = 4096
)

var (
	composeNames = []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}
	paddedMarker = regexp.MustCompile(`(?m)^(-- .+ --)[ \t]+$`)
)

// A member is a file within a scenario. line is that of its marker.
type member struct {
	name string
	data []byte
	line int
}

func (m member) isForMachine() bool { return strings.Contains(m.name, ":") }

func (m member) isCompose() bool { return slices.Contains(composeNames, path.Clean(m.name)) }

// write puts the file below dir.
func (m member) write(dir string) error {
	file := filepath.Join(dir, m.name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, m.data, m.mode())
}

func (m member) mode() fs.FileMode {
	if bytes.HasPrefix(m.data, []byte("#!")) {
		return 0o755
	}
	return 0o644
}

// A machineFile is put on a machine before the first step.
type machineFile struct {
	member
	machine, path string
}

func splitArchive(text []byte) (script string, members []member) {
	// An editor's stray blanks after a marker would make it a line of the file above.
	archive := txtar.Parse(paddedMarker.ReplaceAll(text, []byte("$1")))
	line := bytes.Count(archive.Comment, []byte("\n")) + 1
	for _, f := range archive.Files {
		members = append(members, member{f.Name, f.Data, line})
		line += bytes.Count(f.Data, []byte("\n")) + 1
	}
	return string(archive.Comment), members
}

// unpack writes the members that belong to no machine into a temporary folder.
func (p *parser) unpack(members []member) error {
	names := claims{}
	for _, m := range members {
		switch {
		case m.isForMachine():
			continue
		case !filepath.IsLocal(m.name) || strings.HasSuffix(m.name, "/") || path.Clean(m.name) == ".":
			p.report(p.pos(m.line, nameColumn), "use a relative file name with no .., or MACHINE:PATH for a file on a machine", "%q is not a name that can be unpacked", m.name)
			continue
		case !p.claim(names, path.Clean(m.name), m):
			continue
		case p.scenario.unpacked == "":
			private, err := owner.TempDir()
			if err != nil {
				return err
			}
			// A level down, so that any user of a machine can read it as a mount.
			p.scenario.unpacked = filepath.Join(private, "files")
		}
		p.scenario.hostFiles = append(p.scenario.hostFiles, m)
		if err := m.write(p.scenario.unpacked); err != nil {
			p.report(p.pos(m.line, nameColumn), "choose another name, or make room in the temporary folder", "cannot unpack %s: %v", m.name, err)
		}
	}
	return nil
}

// claims maps the names that are taken to the line that took each. Those of
// folders end in a slash.
type claims map[string]int

// claim reports a clean name that is too long, used twice, or used for both a
// file and a folder.
func (p *parser) claim(taken claims, name string, m member) bool {
	if len(name) > maxName {
		p.report(p.pos(m.line, nameColumn), "shorten it", "the file's name is longer than the limit of %d bytes", maxName)
		return false
	}
	rivals := []string{name, name + "/"}
	var folders []string
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		rivals, folders = append(rivals, name[:end]), append(folders, name[:end+1])
	}
	for _, rival := range rivals {
		if line, found := taken[rival]; found {
			p.report(p.pos(m.line, nameColumn), "remove or rename one of the two", "the file %s clashes with the one on line %d", m.name, line)
			return false
		}
	}
	for _, mine := range append(folders, name) {
		taken[mine] = m.line
	}
	return true
}

func (p *parser) parseMachineFiles(members []member) {
	names, shared := claims{}, claims{}
	for _, m := range members {
		machine, name, isForMachine := strings.Cut(m.name, ":")
		switch at := p.pos(m.line, nameColumn); {
		case !isForMachine || !p.knowsMachine(at, machine):
		case name == "" || name == "~" || strings.HasSuffix(name, "/"):
			p.report(at, "end it in a file's name; folders are made as needed", "%q names a folder, not a file", m.name)
		case p.claim(names, machine+":"+path.Clean(name), m):
			p.warnOfTwin(machineFile{m, machine, name}, shared)
			p.scenario.files = append(p.scenario.files, machineFile{m, machine, name})
		}
	}
}

// warnOfTwin tells of two machines' files that the same layout makes one.
func (p *parser) warnOfTwin(f machineFile, shared claims) {
	t := p.scenario.Topology
	if t.Layout != topology.Same || !t.Machine(f.machine).Role.HasLogin() || path.IsAbs(f.path) {
		return
	}
	if line, found := shared[path.Clean(f.path)]; found {
		t.Warnings = append(t.Warnings, topology.Problem{
			Pos: p.pos(f.line, nameColumn), Message: fmt.Sprintf("under the same layout, %s replaces the file on line %d", f.name, line),
		})
	}
	shared[path.Clean(f.path)] = f.line
}

// composeOptions says where the topology is, and has what is wrong with an
// inline file reported at its place in the scenario.
func (p *parser) composeOptions(members []member, given compose.Options) (compose.Options, unpacked.Origin) {
	opts := given
	if opts.Dir = ""; len(opts.Files) > 0 {
		return opts, unpacked.Origin{}
	}
	opts.Dir = p.dir
	if p.scenario.unpacked == "" || !slices.ContainsFunc(members, member.isCompose) {
		return opts, unpacked.Origin{}
	}
	opts.Dir = p.scenario.unpacked
	return opts, unpacked.Origin{GoDir: p.dir, Locate: func(at topology.Pos) topology.Pos {
		for _, m := range members {
			if at.File == filepath.Join(p.scenario.unpacked, m.name) {
				return p.pos(m.line+at.Line, max(at.Column, 1))
			}
		}
		return at
	}}
}
