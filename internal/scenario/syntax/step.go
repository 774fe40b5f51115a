package scenarios

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/topology"
)

// A step is a line that has been checked, and is ready to run.
type step struct {
	line int
	text string
	// phase is set if the step is the first under a heading.
	phase *string
	manner
	act action
	// machine is the one that it, or else a step before it, named last.
	machine string
	// skip is the reason, if this is a skip step.
	skip string
	// sets names the variables that it gives a value.
	sets []string
	// uses names the variables in its words.
	uses []string
	// reads is the line of the command or job whose output it captures, if it does.
	reads int
	// salvage, if set, does what can be done of it when an earlier step has failed.
	salvage func(context.Context, *play)
}

// An action tries a step once.
type action func(context.Context, *play) (answer, error)

// A manner is what the prefixes of a step ask for.
type manner struct {
	require, eventually bool
	// turn is "!", "?" or nothing.
	turn string
}

var (
	prefixes = []string{"require", "eventually", "!", "?"}
	prompt   = regexp.MustCompile(`^([A-Za-z0-9_][\w.-]*)([$#])(.*)$`)
)

const prefixOrder = "write them in this order: require, eventually, then ! or ?"

func (c *cursor) parseStep() step {
	st := step{line: c.number, text: strings.TrimSpace(c.rest())}
	start := c.pos()
	c.parsePrefixes(&st.manner)
	a := &args{cursor: c, at: c.pos(), step: &st}
	v, found := c.findVerb()
	if !found {
		return st
	}
	a.verb, a.kind = v, v.kind
	if !v.raw {
		var ok bool
		if a.words, ok = c.words(); !ok {
			return st
		}
		a.checkWords()
	}
	st.act = v.parse(a)
	a.end()
	switch {
	case a.kind&answers == 0 && (st.turn != "" || st.require):
		c.report(start, "remove the prefix", "%s is neither a command nor a check, so it has no answer to turn or require", v.name)
	case a.kind&changes == 0 && st.eventually:
		c.report(start, "put eventually before a command, as in: eventually M$ COMMAND | grep TEXT", "eventually is no use here: trying %s again cannot change its result", v.name)
	case st.turn == "?" && (st.eventually || st.require):
		c.report(start, "remove one of the two", "a step with ? always holds, so there is nothing to wait for or require")
	case st.turn == "?" && a.kind&acts == 0:
		c.warn(start, "remove the ?, or write ! if it must not hold", "with ?, this step passes whatever it finds, and it does nothing else")
	}
	return st
}

func (c *cursor) parsePrefixes(m *manner) {
	for last := -1; ; {
		i := slices.Index(prefixes, c.peek())
		if i < 0 {
			return
		}
		if i <= last || m.turn != "" {
			c.report(c.pos(), prefixOrder, "%s cannot follow %s", prefixes[i], prefixes[last])
		}
		switch last = i; c.next() {
		case "require":
			m.require = true
		case "eventually":
			m.eventually = true
		default:
			m.turn = prefixes[i]
		}
	}
}

// findVerb moves past the verb's name. A prompt is left for its verb to read.
func (c *cursor) findVerb() (*verb, bool) {
	at, name := c.pos(), c.peek()
	if prompt.MatchString(name) {
		return &promptVerb, true
	}
	c.next()
	if name == "model" {
		name = strings.TrimSpace(name + " " + c.next())
	}
	if i := slices.IndexFunc(verbs, func(v verb) bool { return v.name == name }); i >= 0 {
		return &verbs[i], true
	}
	c.unknownVerb(at, name)
	return nil, false
}

func (c *cursor) unknownVerb(at topology.Pos, name string) {
	var names []string
	for _, v := range verbs {
		if strings.HasPrefix(v.name, "model ") == strings.HasPrefix(name+" ", "model ") {
			names = append(names, v.name)
		}
	}
	fix := "to run a command, write MACHINE$ LINE; twomachine help steps lists the verbs"
	switch meant := hint.Closest(name, slices.Concat(names, phaseWords, prefixes[:2])); {
	case name == "":
		c.report(at, "put a command or a check after it", "the line has a prefix and no step")
		return
	case name == "--":
		fix = "a file begins with -- NAME --, alone on its line and not indented"
	case name[0] == '!' || name[0] == '?':
		fix = "put a space after " + name[:1]
	case strings.HasPrefix(name+" ", "model "):
		fix = hint.Choose(name, names)
	case c.scope.topology != nil && c.scope.topology.Machine(name) != nil:
		fix = "to run a command there, write " + name + "$ LINE"
	case name == "sleep":
		fix = "wait for a condition, with eventually STEP or expect JOB TEXT; or else write MACHINE$ sleep 1"
	case meant != "":
		fix = "did you mean " + meant + "?"
	}
	c.report(at, fix, "unknown verb %s", quote(name))
}

// quote quotes a user's text for a message, or the start of a long one.
func quote(text string) string {
	const longest = 200
	if len(text) > longest {
		return fmt.Sprintf("%q...", strings.ToValidUTF8(text[:longest], ""))
	}
	return fmt.Sprintf("%q", text)
}

func notA(what, text string) error { return fmt.Errorf("%s is not a %s", quote(text), what) }
