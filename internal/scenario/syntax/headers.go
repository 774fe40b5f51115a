package scenarios

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/topology"
)

var (
	phaseWords  = []string{"Given", "When", "Then", "And", "But"}
	headerNames = []string{"Scenario", "Requirements", "Tags", "Timeout", "Programs", "Go", "Traits", "Watch", "Evidence"}
	headerLine  = regexp.MustCompile(`^([A-Za-z]+):(.*)$`)
)

// parseScript reads the part of the file before its first member.
func (p *parser) parseScript(script string) {
	s := p.scenario
	var number, steps int
	var phase *string
	var last heading
	seen := map[string]int{}
	for raw := range strings.Lines(script) {
		number++
		c := &cursor{parser: p, number: number, text: strings.TrimRight(raw, "\r\n")}
		c.skipSpace()
		text := strings.TrimSpace(c.rest())
		switch header := headerLine.FindStringSubmatch(text); {
		case text == "" || text[0] == '#':
		case isPhaseWord(c.peek()):
			next := c.parseHeading(last)
			if phase != nil && last.kind == "Then" && next.kind != "Then" {
				p.warnOfEmptyPhase(last)
			}
			last, phase = next, &next.text
		case header != nil:
			p.parseHeader(c, header[1], steps > 0, seen)
		case steps == maxSteps:
			p.report(c.pos(), "split it into several scenarios", "the scenario has more than the limit of %d steps", maxSteps)
			return
		default:
			if steps++; steps == 1 && phase == nil {
				phase = new("")
			}
			st := c.parseStep()
			st.phase, st.machine, phase = phase, p.scope.machine, nil
			s.steps = append(s.steps, st)
		}
	}
	if steps > 0 && phase != nil {
		p.warnOfEmptyPhase(last)
	}
	if steps == 0 {
		p.report(p.pos(max(number, 1), 1), "add one, such as: surface$ ssh engine pwd", "the scenario has no steps")
	}
}

func (p *parser) parseHeader(c *cursor, name string, late bool, seen map[string]int) {
	at := c.pos()
	c.offset += len(name) + 1
	c.skipSpace()
	value := strings.TrimSpace(c.rest())
	once := name == "Scenario" || name == "Timeout" || name == "Evidence"
	switch {
	case !slices.Contains(headerNames, name) && p.scope.topology != nil && p.scope.topology.Machine(name) != nil:
		p.report(at, "to run a command there, write "+name+"$ LINE", "%s: is neither a header nor a step", name)
		return
	case !slices.Contains(headerNames, name):
		p.report(at, hint.Choose(name, headerNames), "unknown header %s:", name)
		return
	case late:
		p.report(at, "move it up; a file holds one scenario", "the header %s: comes after the first step", name)
	case once && seen[name] > 0:
		p.report(at, "keep one of the two", "%s: is given on line %d already", name, seen[name])
	}
	seen[name] = c.number
	p.setHeader(c, name, value)
}

func (p *parser) setHeader(c *cursor, name, value string) {
	s := p.scenario
	switch name {
	case "Scenario":
		s.Title = value
	case "Requirements":
		c.eachItem(false, func(item string, _ topology.Pos) { s.Requirements = append(s.Requirements, item) })
	case "Tags":
		c.eachItem(true, func(item string, _ topology.Pos) { s.Tags = append(s.Tags, item) })
	case "Programs":
		c.eachItem(true, func(item string, at topology.Pos) {
			p.programs = append(p.programs, topology.Program{Name: p.programPath(item), Pos: at})
		})
	case "Go":
		c.eachItem(true, func(item string, at topology.Pos) {
			p.packages = append(p.packages, topology.GoPackage{Path: item, Dir: p.dir, Pos: at})
		})
	case "Timeout":
		var err error
		if s.timeout, err = parseDuration(value); err != nil {
			p.report(c.pos(), durationFix, "%v", err)
		}
	case "Evidence":
		s.Evidence = Class(value)
		if known := []string{string(Fixture), string(Installed), string(RealProvider)}; !slices.Contains(known, value) {
			p.report(c.pos(), hint.Choose(value, known), "there is no class of evidence called %q", value)
		}
	case "Traits":
		c.eachItem(true, p.addTrait)
	case "Watch":
		if value != "paths" {
			p.report(c.pos(), "write Watch: paths", "%s cannot be watched", quote(value))
		} else if t := p.scope.topology; t != nil {
			t.WatchPaths = true
		}
	}
}

func (p *parser) addTrait(item string, at topology.Pos) {
	machine, trait, found := strings.Cut(item, "=")
	if !found {
		p.report(at, "write MACHINE=TRAIT, as in engine="+item, "the trait %s names no machine", quote(item))
	} else if t := p.scope.topology; t != nil {
		refused, _ := errors.AsType[topology.Problems](t.AddTrait(machine, topology.Trait(trait), at))
		for _, problem := range refused {
			p.report(problem.Pos, problem.Fix, "%s", problem.Message)
		}
	}
}

// eachItem splits the rest of a header at commas, and perhaps at spaces.
func (c *cursor) eachItem(atSpaces bool, visit func(item string, at topology.Pos)) {
	for item := range strings.FieldsFuncSeq(c.rest(), func(r rune) bool { return r == ',' || atSpaces && unicode.IsSpace(r) }) {
		if item = strings.TrimSpace(item); item != "" {
			c.offset += strings.Index(c.rest(), item)
			if !c.countPiece(c.pos()) {
				return
			}
			visit(item, c.pos())
			c.offset += len(item)
		}
	}
}

// programPath resolves a relative path from the scenario's folder, unless the
// file travels inside the scenario.
func (p *parser) programPath(name string) string {
	if !strings.Contains(name, "/") || filepath.IsAbs(name) {
		return name
	}
	if dir := p.scenario.unpacked; dir != "" && filepath.IsLocal(name) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return filepath.Join(p.dir, name)
}
