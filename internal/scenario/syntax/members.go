package scenarios

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/topology"
)

// nearMarker matches what may be meant as "-- NAME --". Its groups are the
// dashes before the name, the name, and the dashes after it.
var nearMarker = regexp.MustCompile(`^([-–—]+)[\s\x{a0}]*([^\s\x{a0}–—-].{0,200}?)[\s\x{a0}]*([-–—]*)$`)

// checkMember looks for steps and for the markers of other files within a file
// of the scenario, where they would be no more than its text.
func (p *parser) checkMember(m member) {
	// doubtful is the first of the lines, up to here, that could all be steps.
	var doubtful topology.Pos
	var fenced, warned bool
	number := m.line
	for raw := range strings.Lines(string(m.data)) {
		number++
		text := strings.TrimSpace(raw)
		if strings.HasPrefix(text, "```") {
			fenced = !fenced
		}
		if text == "" || text[0] == '#' || fenced {
			continue
		}
		at := p.pos(number, 1+strings.Index(raw, text))
		if p.isNearMarker(text) {
			p.warn(at, "a file begins with -- NAME --, alone on its line and not indented", "this line begins no file, and is part of %s", m.name)
		}
		if warned {
			continue
		}
		first, rest, _ := strings.Cut(text, " ")
		if isPhaseWord(first) {
			text = strings.TrimSpace(rest)
		}
		switch r := p.resemble(text); {
		case r >= wholeStep:
			p.warnOfStepInFile(at, m)
			warned = true
		case r >= outputCheck || text == "Watch: paths" || strings.HasPrefix(text, "Traits:") && strings.Contains(text, "="):
			if doubtful.Line == 0 {
				doubtful = at
			}
		case r == prose && !isPhaseWord(first) || r == setting && doubtful.Line == 0:
			doubtful = topology.Pos{}
		}
	}
	if doubtful.Line > 0 && !warned {
		p.warnOfStepInFile(doubtful, m)
	}
}

func (p *parser) warnOfStepInFile(at topology.Pos, m member) {
	p.warn(at, "move it above the first -- NAME -- line, which ends the steps",
		"this looks like a line of the scenario, but it is part of the file %s, which begins on line %d", m.name, m.line)
}

var fileName = regexp.MustCompile(`^[\w./-]+\.[a-z]+$`)

func (p *parser) isNearMarker(text string) bool {
	if text[0] != '-' && !strings.HasPrefix(text, "–") && !strings.HasPrefix(text, "—") {
		return false
	}
	parts := nearMarker.FindStringSubmatch(text)
	if parts == nil || parts[1] == "-" && parts[3] == "" { // an item of a list
		return false
	}
	name := parts[2]
	machine, file, _ := strings.Cut(name, ":")
	return p.scope.hasMachine(machine) && file != "" && file[0] != ' ' || slices.Contains(composeNames, name) || name == scriptName ||
		text == "-- "+name+" --" && fileName.MatchString(name)
}

// checkMachineFile looks for variables that a file's name or script cannot have the value of.
func (p *parser) checkMachineFile(f machineFile, script string) {
	at := p.pos(f.line, nameColumn)
	if strings.HasPrefix(f.path, " ") {
		p.warn(at, "remove the space after the colon", "the file's name begins with a space")
	}
	for _, found := range lint.Reference.FindAllStringSubmatch(f.path, -1) {
		byLab, known := p.scope.variables[found[1]]
		if !byLab && (known || found[1] == "HOME" || p.scope.meantVariable(found[1]) != "") {
			p.warn(at, "use ~/ or a variable of the lab, such as $"+p.scope.topology.Machine(f.machine).VarPrefix()+"_home",
				"$%s has no value when files are placed, and stays in the name as it is", found[1])
		}
	}
	if f.mode()&0o100 == 0 && path.Ext(f.path) != ".sh" {
		return
	}
	text := string(f.data)
	for _, found := range lint.Reference.FindAllStringSubmatchIndex(text, 1000) {
		name := text[found[2]:found[3]]
		if !p.scope.variables[name] {
			continue
		}
		sourced := regexp.MustCompile(`(\s\.|source|eval)\s.*` + regexp.QuoteMeta(path.Base(f.path))).MatchString(script)
		if !sourced && !lint.Mentions(text)[name] && !lint.Mentions(script)[name] {
			p.warn(p.pos(f.line+1+strings.Count(text[:found[0]], "\n"), 1), "pass it as an argument, or begin the command with "+name+"=$"+name,
				"$%s is not exported, so it is empty in this script", name)
		}
		return
	}
}

// warnOfUnusedMembers names the files for the host that nothing reads.
func (p *parser) warnOfUnusedMembers(members []member, hasInlineCompose bool) {
	named := map[string]bool{scriptName: true}
	if hasInlineCompose {
		named = namedByCompose(members)
	}
	for _, source := range hostPaths(p.scenario.Topology) {
		if rel, err := filepath.Rel(p.scenario.unpacked, source); err == nil && filepath.IsLocal(rel) {
			named[rel] = true
		}
	}
	for _, m := range members {
		if m.isForMachine() || !filepath.IsLocal(m.name) || isAtOrBelow(path.Clean(m.name), named) {
			continue
		}
		fix := "to put it on a machine, write -- MACHINE:" + m.name + " --; otherwise name it under Programs: or in an inline compose.yaml"
		wellKnown := append([]string{scriptName}, composeNames...)
		if i := slices.IndexFunc(wellKnown, func(known string) bool { return lint.IsTypo(m.name, known) }); i >= 0 {
			fix = "did you mean " + wellKnown[i] + "?"
		} else if slices.Contains(composeCompanions, m.name) {
			fix = "it is read only with an inline compose.yaml, so add one"
		}
		p.warn(p.pos(m.line, nameColumn), fix, "nothing uses the file %s", m.name)
	}
}

func isAtOrBelow(name string, names map[string]bool) bool {
	for ; name != "."; name = path.Dir(name) {
		if names[name] {
			return true
		}
	}
	return names["."]
}

// composeCompanions are read from beside a Compose file, which need not name them.
var composeCompanions = []string{
	".env", "compose.override.yaml", "compose.override.yml", "docker-compose.override.yaml", "docker-compose.override.yml",
}

var pathInYAML = regexp.MustCompile(`[\w.@+/-]+`)

// namedByCompose returns the files that an inline Compose file may read. Those
// of include, extends, env_file and disabled services leave no trace in a
// topology, so any path that a YAML file has counts.
func namedByCompose(members []member) map[string]bool {
	named := map[string]bool{}
	for _, name := range slices.Concat(composeNames, composeCompanions, []string{scriptName}) {
		named[name] = true
	}
	for _, m := range members {
		if ext := path.Ext(m.name); m.isForMachine() || m.name == scriptName || ext != ".yaml" && ext != ".yml" {
			continue
		}
		for _, name := range pathInYAML.FindAllString(string(m.data), -1) {
			if strings.ContainsAny(name, "./") || strings.Contains(name, "env") {
				named[path.Join(path.Dir(m.name), name)] = true
			}
		}
		named[path.Join(path.Dir(m.name), ".env")] = true
	}
	return named
}

// hostPaths lists the files and folders of the host that a lab is made from.
func hostPaths(t *topology.Topology) (paths []string) {
	for _, m := range t.Machines {
		paths = append(paths, m.Script.File)
		if build := m.Image.Build; build != nil {
			paths = append(paths, build.Context, build.Dockerfile, filepath.Join(build.Context, build.Dockerfile))
		}
		for _, mount := range m.Mounts {
			paths = append(paths, mount.Source)
		}
		for _, file := range m.Files {
			paths = append(paths, file.Source)
		}
		for _, program := range m.Programs {
			paths = append(paths, program.Name)
			// A program brings the helpers that are installed beside it.
			if before, _, found := strings.Cut(program.Name, "/node_modules/"); found {
				paths = append(paths, filepath.Join(before, "node_modules"))
			} else if dir := filepath.Dir(program.Name); filepath.Base(dir) == "bin" {
				paths = append(paths, filepath.Join(dir, "../lib"), filepath.Join(dir, "../libexec"), filepath.Join(dir, "../share"))
			}
		}
	}
	return paths
}
