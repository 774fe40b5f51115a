package scenarios

import (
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

// resemble reads text as a step, with no effect on the scenario.
func (p *parser) resemble(text string) resemblance {
	first, _, _ := strings.Cut(strings.ReplaceAll(text[:min(len(text), 200)], "\t", " "), " ")
	startsAVerb := func(v verb) bool { return v.name == first || first == "model" }
	if !slices.Contains(prefixes, first) && !prompt.MatchString(first) && !slices.ContainsFunc(verbs, startsAVerb) {
		return prose
	}
	trial := &parser{scenario: &Scenario{}, scope: p.scope.forTrial(text), isTrial: true}
	var m manner
	c := &cursor{parser: trial, text: text}
	c.parsePrefixes(&m)
	v, found := c.findVerb()
	switch {
	case !found:
		return prose
	case v.raw && p.isPrompt(c.peek()):
		return commandStep
	case v.name == promptName:
		return prose
	}
	arguments := c.rest()
	if c.next(); v.raw && v.name != "skip" && p.isPrompt(c.peek()) {
		return commandStep
	}
	trial.problems = nil
	(&cursor{parser: trial, text: text}).parseStep()
	switch {
	case len(trial.problems) > 0 && (m.turn != "" || punctuated.MatchString(arguments)):
		return nearStep
	case len(trial.problems) > 0:
		return prose
	case m == manner{} && slices.Contains([]string{"env", "timeout", "skip", "capture"}, v.name):
		return setting
	case m == manner{} && slices.Contains([]string{"stdout", "stderr", "status"}, v.name):
		return outputCheck
	}
	return wholeStep
}

// isPrompt reports whether a word is M$ or M# for one of the lab's machines.
func (p *parser) isPrompt(word string) bool {
	parts := prompt.FindStringSubmatch(word)
	return parts != nil && parts[3] == "" && p.scope.hasMachine(parts[1])
}

func isPhaseWord(word string) bool { return slices.Contains(phaseWords, strings.TrimSuffix(word, ":")) }

// A heading is a line that begins a phase.
type heading struct {
	text string
	pos  topology.Pos
	// kind is Given, When or Then. And and But keep the kind of the heading before.
	kind string
}

// parseHeading looks for a step in a heading, where it would never run.
func (c *cursor) parseHeading(before heading) heading {
	h := heading{text: strings.TrimSpace(c.rest()), pos: c.pos(), kind: strings.TrimSuffix(c.next(), ":")}
	if h.kind == "And" || h.kind == "But" {
		h.kind = before.kind
	}
	if strings.EqualFold(c.peek(), "then") { // as in "And then"
		c.next()
	}
	const fix = "put the step on a line of its own, below the heading"
	header := headerLine.FindStringSubmatch(c.rest())
	switch r := c.resemble(c.rest()); {
	case r == commandStep:
		c.report(c.pos(), fix, "a heading is only a title, so this command would never run")
	case r != prose:
		c.warn(c.pos(), fix+", or reword the heading", "a heading is only a title, so this is not run as a step")
	case header != nil && slices.Contains(headerNames, header[1]):
		c.warn(c.pos(), "put it on a line of its own, before the first step", "a heading is only a title, so this is not read as a header")
	default:
		c.findPromptInProse(fix)
	}
	return h
}

func (c *cursor) findPromptInProse(fix string) {
	for c.rest() != "" {
		at, word := c.pos(), c.next()
		parts := prompt.FindStringSubmatch(word)
		if parts == nil || parts[2] == "#" && parts[3] != "" || parts[3]+c.rest() == "" {
			continue
		}
		if c.scope.hasMachine(parts[1]) || c.scope.nearlyHasMachine(parts[1]) {
			c.warn(at, fix+", or reword the heading", "a heading is only a title, so this is not run as a command")
			return
		}
	}
}

func (p *parser) warnOfEmptyPhase(h heading) {
	p.warn(h.pos, "add the steps that check it, or make it a comment with #", "no step follows this heading, so nothing checks what it says")
}
