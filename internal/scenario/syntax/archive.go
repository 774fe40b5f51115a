package syntax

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
	"github.com/twomachine/twomachine/topology"
)

const (
	// nameColumn is where a name begins in "-- NAME --".
	nameColumn = 4
	// maxName is the longest path on Linux.
	maxName = 4096
)

var (
	composeNames = []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}
	paddedMarker = regexp.MustCompile(`(?m)^(-- .+ --)[ \t]+$`)
)

// An InlineFile is a file inside a scenario file. Line is the line of its marker.
type InlineFile struct {
	Name string
	Data []byte
	Line int
}

func (m InlineFile) isForMachine() bool { return strings.Contains(m.Name, ":") }

func (m InlineFile) isCompose() bool { return slices.Contains(composeNames, path.Clean(m.Name)) }

// write puts the file below dir.
func (m InlineFile) write(dir string) error {
	file := filepath.Join(dir, m.Name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, m.Data, m.Mode())
}

// Mode makes a script executable.
func (m InlineFile) Mode() fs.FileMode {
	if bytes.HasPrefix(m.Data, []byte("#!")) {
		return 0o755
	}
	return 0o644
}

// A MachineFile is an inline file that is put on a machine before the first step.
type MachineFile struct {
	InlineFile
	Machine, Path string
}

func splitArchive(text []byte) (script string, inline []InlineFile) {
	// An editor's stray blanks after a marker would make it a line of the file above.
	archive := txtar.Parse(paddedMarker.ReplaceAll(text, []byte("$1")))
	line := bytes.Count(archive.Comment, []byte("\n")) + 1
	for _, f := range archive.Files {
		inline = append(inline, InlineFile{f.Name, f.Data, line})
		line += bytes.Count(f.Data, []byte("\n")) + 1
	}
	return string(archive.Comment), inline
}

// unpack writes the inline files that belong to no machine into a temporary folder.
func (p *Parser) unpack(inline []InlineFile) error {
	names := claims{}
	for _, m := range inline {
		switch {
		case m.isForMachine():
			continue
		case !filepath.IsLocal(m.Name) || strings.HasSuffix(m.Name, "/") || path.Clean(m.Name) == ".":
			p.Report(p.posAt(m.Line, nameColumn), "use a relative file name with no .., or MACHINE:PATH for a file on a machine",
				"%q is not a name that can be unpacked", m.Name)
			continue
		case !p.claim(names, path.Clean(m.Name), m):
			continue
		case p.Scenario.unpacked == "":
			private, err := owner.TempDir()
			if err != nil {
				return err
			}
			// The files are one level below the private folder, so that any user of a machine can read them as a mount.
			p.Scenario.unpacked = filepath.Join(private, "files")
		}
		p.Scenario.hostFiles = append(p.Scenario.hostFiles, m)
		if err := m.write(p.Scenario.unpacked); err != nil {
			p.Report(p.posAt(m.Line, nameColumn), "choose another name, or make room in the temporary folder", "cannot unpack %s: %v", m.Name, err)
		}
	}
	return nil
}

// claims maps each name in use to the line that uses it. The name of a folder ends in a slash.
type claims map[string]int

// claim records a file's clean name. It reports a name that is too long, used twice, or used for both a file and
// a folder.
func (p *Parser) claim(taken claims, name string, m InlineFile) bool {
	if len(name) > maxName {
		p.Report(p.posAt(m.Line, nameColumn), "shorten it", "the file's name is longer than the limit of %d bytes", maxName)
		return false
	}
	conflicts := []string{name, name + "/"}
	var folders []string
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		conflicts, folders = append(conflicts, name[:end]), append(folders, name[:end+1])
	}
	for _, conflict := range conflicts {
		if line, found := taken[conflict]; found {
			p.Report(p.posAt(m.Line, nameColumn), "remove or rename one of the two", "the file %s clashes with the one on line %d", m.Name, line)
			return false
		}
	}
	for _, mine := range append(folders, name) {
		taken[mine] = m.Line
	}
	return true
}

func (p *Parser) parseMachineFiles(inline []InlineFile) {
	names, shared := claims{}, claims{}
	for _, m := range inline {
		machine, name, isForMachine := strings.Cut(m.Name, ":")
		switch at := p.posAt(m.Line, nameColumn); {
		case !isForMachine || !p.CheckMachine(at, machine):
		case name == "" || name == "~" || strings.HasSuffix(name, "/"):
			p.Report(at, "end it in a file's name; folders are made as needed", "%q names a folder, not a file", m.Name)
		case p.claim(names, machine+":"+path.Clean(name), m):
			p.warnOfSharedPath(MachineFile{m, machine, name}, shared)
			p.Scenario.MachineFiles = append(p.Scenario.MachineFiles, MachineFile{m, machine, name})
		}
	}
}

// warnOfSharedPath warns when the same layout makes files of two machines one file.
func (p *Parser) warnOfSharedPath(f MachineFile, shared claims) {
	t := p.Scenario.Topology
	if t.Layout != topology.Same || !t.Machine(f.Machine).Role.HasLogin() || path.IsAbs(f.Path) {
		return
	}
	if line, found := shared[path.Clean(f.Path)]; found {
		t.Warnings = append(t.Warnings, topology.Problem{
			Pos: p.posAt(f.Line, nameColumn), Message: fmt.Sprintf("under the same layout, %s replaces the file on line %d", f.Name, line),
		})
	}
	shared[path.Clean(f.Path)] = f.Line
}

// composeOptions says where the topology is. For an inline Compose file, it maps positions back to the scenario file.
func (p *Parser) composeOptions(inline []InlineFile, opts compose.Options) compose.Options {
	opts.Dir = ""
	if len(opts.Files) > 0 {
		return opts
	}
	opts.Dir = p.dir
	if p.Scenario.unpacked == "" || !slices.ContainsFunc(inline, InlineFile.isCompose) {
		return opts
	}
	opts.Dir, opts.GoDir = p.Scenario.unpacked, p.dir
	opts.Locate = func(at topology.Pos) topology.Pos {
		for _, m := range inline {
			if at.File == filepath.Join(p.Scenario.unpacked, m.Name) {
				return p.posAt(m.Line+at.Line, max(at.Column, 1))
			}
		}
		return at
	}
	return opts
}
