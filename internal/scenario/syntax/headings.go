package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// A resemblance is how much a line that is not read as a step looks like one.
type resemblance int

const (
	prose resemblance = iota
	// setting is a step that checks nothing and names nothing of the lab, as
	// "timeout 5s" is. Many programs' own files have such lines.
	setting
	// outputCheck is a check of the last command, as "status 0" is.
	outputCheck
	// nearStep has a verb and some of a step's punctuation, but would be refused.
	nearStep
	// wholeStep names a machine, a job or the model, and would be taken.
	wholeStep
	// commandStep has the prompt of one of the lab's machines.
	commandStep
)

var (
	// punctuated matches arguments that prose does not have: quoted text, an option, a variable or M:PATH.
	punctuated = regexp.MustCompile(`^['"]|(^|\s)(-[a-z]|\$[A-Za-z{]|[\w.-]+:[\w~/$'"])`)
	identifier = regexp.MustCompile(`\w[\w.-]*`)
)

// resemble parses text as a step, with no effect on the scenario, and says how much it looks like a step.
func (p *Parser) resemble(text string) resemblance {
	first, _, _ := strings.Cut(strings.ReplaceAll(text[:min(len(text), 200)], "\t", " "), " ")
	startsVerb := func(v *Verb) bool { return cmp.Or(v.group(), v.Name) == first }
	if !slices.Contains(prefixes, first) && !Prompt.MatchString(first) && !slices.ContainsFunc(p.language.Verbs(), startsVerb) {
		return prose
	}
	names := identifier.FindAllString(text, 100)
	probe := &Parser{Scenario: &Scenario{}, language: p.language.ForProbe(names), Scope: p.Scope.forProbe(names), IsProbe: true}
	c := &Cursor{Parser: probe, text: text}
	given := c.parsePrefixes()
	v := c.findVerb()
	switch {
	case v == nil:
		return prose
	case v.Props.Has(Raw) && p.isPrompt(c.Peek()):
		return commandStep
	case v.Props.Has(IsPrompt):
		return prose
	}
	arguments := c.Rest()
	c.Next()
	if v.Props.Has(TakesPrompt) && p.isPrompt(c.Peek()) {
		return commandStep
	}
	probe.problems = nil
	(&Cursor{Parser: probe, text: text}).parseStep()
	switch {
	case len(probe.problems) > 0 && (given.Negated || given.Optional || punctuated.MatchString(arguments)):
		return nearStep
	case len(probe.problems) > 0:
		return prose
	case given == Prefixes{} && v.Props.Has(IsSetting):
		return setting
	case given == Prefixes{} && v.Props.Has(ChecksOutput):
		return outputCheck
	}
	return wholeStep
}

// isPrompt reports whether a token is M$ or M# for one of the lab's machines.
func (p *Parser) isPrompt(token string) bool {
	groups := Prompt.FindStringSubmatch(token)
	return groups != nil && groups[3] == "" && p.Scope.hasMachine(groups[1])
}

func isPhaseWord(token string) bool {
	return slices.Contains(PhaseWords, strings.TrimSuffix(token, ":"))
}

// A heading is a line that begins a phase.
type heading struct {
	text string
	pos  topology.Pos
	// kind is Given, When or Then. And and But keep the kind of the heading before.
	kind string
}

// parseHeading looks for a step in a heading, where it would never run.
func (c *Cursor) parseHeading(before heading) heading {
	h := heading{text: strings.TrimSpace(c.Rest()), pos: c.Pos(), kind: strings.TrimSuffix(c.Next(), ":")}
	if h.kind == "And" || h.kind == "But" {
		h.kind = before.kind
	}
	if strings.EqualFold(c.Peek(), "then") { // as in "And then"
		c.Next()
	}
	const fix = "put the step on a line of its own, below the heading"
	header := headerLine.FindStringSubmatch(c.Rest())
	switch r := c.resemble(c.Rest()); {
	case r == commandStep:
		c.Report(c.Pos(), fix, "a heading is only a title, so this command would never run")
	case r != prose:
		c.Warn(c.Pos(), fix+", or reword the heading", "a heading is only a title, so this is not run as a step")
	case header != nil && slices.Contains(HeaderNames, header[1]):
		c.Warn(c.Pos(), "put it on a line of its own, before the first step", "a heading is only a title, so this is not read as a header")
	default:
		c.findPromptInProse(fix)
	}
	return h
}

func (c *Cursor) findPromptInProse(fix string) {
	for c.Rest() != "" {
		at, token := c.Pos(), c.Next()
		groups := Prompt.FindStringSubmatch(token)
		if groups == nil || groups[2] == "#" && groups[3] != "" || groups[3]+c.Rest() == "" {
			continue
		}
		if c.Scope.hasMachine(groups[1]) || c.Scope.nearlyHasMachine(groups[1]) {
			c.Warn(at, fix+", or reword the heading", "a heading is only a title, so this is not run as a command")
			return
		}
	}
}

func (p *Parser) warnOfEmptyPhase(h heading) {
	p.Warn(h.pos, "add the steps that check it, or make it a comment with #", "no step follows this heading, so nothing checks what it says")
}
