package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// args hands a verb its arguments, and reports those that are missing or wrong.
type args struct {
	*cursor
	step  *step
	verb  *verb
	kind  kind
	at    topology.Pos // of the verb
	words []word
	// misused is set once the usage has been given, which is done only once.
	misused bool
}

func (a *args) misuse(at topology.Pos, format string, values ...any) {
	if !a.misused {
		a.report(at, "write: "+a.verb.synopsis(), format, values...)
	}
	a.misused = true
}

// checkWords looks at what is common to the arguments of all verbs.
func (a *args) checkWords() {
	for _, w := range a.words {
		a.warnOf(w.pos, w.typed, lint.LostBackslashes(w.typed))
		for _, part := range w.parts {
			if part.isVariable {
				a.step.uses = append(a.step.uses, part.text)
			}
		}
	}
	comment := a.rest()
	takesText := strings.HasSuffix(a.verb.usage, "TEXT") || a.verb.name == "exec"
	if takesText && len(comment) > 1 && !strings.ContainsAny(comment[1:2], " \t#") {
		a.warn(a.pos(), "put the text in quotes, or a space after the # of a comment", "%s is taken for a comment", quote(comment))
	}
}

// take returns the next word, or reports that the one called what is missing.
func (a *args) take(what string) (word, bool) {
	if len(a.words) == 0 {
		a.misuse(a.at, "%s lacks its %s", a.verb.name, what)
		return word{}, false
	}
	w := a.words[0]
	a.words = a.words[1:]
	return w, true
}

// end reports a word that the verb did not take.
func (a *args) end() {
	switch {
	case len(a.words) == 0 || a.misused:
	case strings.HasSuffix(a.verb.usage, "TEXT"):
		a.report(a.words[0].pos, "put TEXT in quotes if it has spaces: "+a.verb.synopsis(), "%s has too many arguments", a.verb.name)
	default:
		a.misuse(a.words[0].pos, "%s has too many arguments", a.verb.name)
	}
}

// name takes a word that must be known before the scenario runs.
func (a *args) name(what string) (string, topology.Pos, bool) {
	w, ok := a.take(what)
	text, literal := w.literal()
	if ok && !literal {
		a.report(w.pos, "write it out", "the %s cannot be a variable", what)
	}
	return text, w.pos, ok && literal
}

func (a *args) machine() string {
	name, at, ok := a.name("machine")
	if ok {
		a.knowsMachine(at, name)
	}
	return name
}

// A place is a path on a machine.
type place struct {
	machine string
	path    word
}

func (a *args) place() place {
	w, ok := a.take("M:PATH")
	machine, path, found := w.cut(":")
	switch {
	case !ok:
	case found:
		a.knowsMachine(w.pos, machine)
		if a.step.turn == "!" {
			a.checkAbsentPath(path)
		}
	default:
		a.report(w.pos, "begin it with a machine and a colon, as in surface:notes.txt", "this path names no machine")
	}
	return place{machine, path}
}

// checkAbsentPath warns of a path that is likely to be absent only because of how it is written.
func (a *args) checkAbsentPath(w word) {
	a.checkWord(w, true)
	if first := w.parts[0].text; len(first) > 1 && first[0] == '~' && first[1] != '/' {
		a.warn(w.pos, "write ~/ for the home, or ./~ for a name that begins with ~", "only ~ and ~/ stand for a home")
	}
}

// find returns the machine, the path as written, and both as messages show them.
// A path whose last name is an empty variable is an error, since it would mean the folder above.
func (pl place) find(p *play) (m *machines.Machine, path, shown string, _ error) {
	var empty string
	marked := pl.path.expand(func(name string) string {
		if p.variables[name] != "" {
			return p.variables[name]
		}
		empty = name
		return "\x00"
	})
	if last := strings.TrimRight(marked, "/"); empty != "" && last != "" && strings.Trim(last[strings.LastIndex(last, "/")+1:], "\x00") == "" {
		return nil, "", "", fmt.Errorf("$%s is empty, so the path would name the folder above the one that is meant", empty)
	}
	m, path = p.lab.Machine(pl.machine), p.expand(pl.path)
	if p.step.turn == "!" && strings.ContainsAny(path, "\r\n") {
		p.doubtf("capture just the name, with -re", "the path %s has a line end in it", quote(p.mask(path)))
	}
	return m, path, pl.machine + ":" + m.Path(path), nil
}

func (a *args) job() (string, *jobName) {
	name, at, ok := a.name("job")
	job := a.scope.jobs[name]
	if ok && job == nil {
		fix := "start it first: start " + name + " M$ LINE"
		if len(a.scope.jobs) > 0 {
			fix = hint.Choose(name, slices.Collect(maps.Keys(a.scope.jobs)))
		}
		a.report(at, fix, "unknown job %q", name)
	}
	if job == nil {
		job = &jobName{source: &source{}}
	}
	a.scope.machine = job.machine
	return name, job
}

// jobForInput reads the name of a job that the step sends something to.
func (a *args) jobForInput() string {
	name, job := a.job()
	job.lastInput = len(a.scenario.steps) + 1
	return name
}

// define lets later steps use a variable.
func (a *args) define(at topology.Pos, name string) {
	switch {
	case !shell.IsName(name):
		a.report(at, "use letters, digits and _, with no $ and no digit first", "%s cannot name a variable", quote(name))
	case a.scope.variables[name]:
		a.report(at, "choose another name", "$%s is set by the lab", name)
	default:
		a.scope.variables[name], a.step.sets = false, append(a.step.sets, name)
		a.scope.defined = append(a.scope.defined, name)
	}
}

// lastCommand returns what the step looks at the output or the status of.
func (a *args) lastCommand() *source {
	last := a.scope.last
	if last == nil {
		a.report(a.at, "run a command first, or wait for a job", "%s has no command before it", a.verb.name)
		return &source{}
	}
	if job := a.scope.startedSince; job != "" {
		a.warn(a.at, "for the job, write wait "+job+" first, or use expect; for the command, move this step up",
			"%s looks at the command on line %d, and not at the job %s", a.verb.name, last.line, job)
	}
	return last
}

// options takes options out of the words, wherever they stand, and returns the
// value of each: the word after it if it is in valued, else the option itself.
// The last word is taken for text unless it is a known option.
func (a *args) options(flags []string, valued ...string) map[string]word {
	found := map[string]word{}
	var rest []word
	for len(a.words) > 0 {
		w, _ := a.take("")
		switch name, _ := w.literal(); {
		case name == "--":
			rest, a.words = append(rest, a.words...), nil
		case slices.Contains(flags, name):
			found[name] = w
		case slices.Contains(valued, name):
			if _, repeated := found[name]; repeated {
				a.warn(w.pos, "keep one of the two", "%s is given twice, and only the last counts", name)
			}
			if value, ok := a.take("value for " + name); ok {
				found[name] = value
			}
		case len(name) > 1 && name[0] == '-' && len(a.words) > 0:
			a.report(w.pos, hint.Choose(name, slices.Concat(flags, valued))+" (-- ends the options)", "%s has no option %s", a.verb.name, quote(name))
			a.misused = true
		default:
			rest = append(rest, w)
		}
	}
	a.words = rest
	return found
}

// A value is an argument that may hold variables, and so is known only in play.
type value[T any] func(*play) (T, error)

// parseValue checks a word now if it can, and otherwise when the step runs.
func parseValue[T any](a *args, w word, fix string, parse func(string) (T, error)) value[T] {
	if text, literal := w.literal(); literal && w.pos.Line > 0 {
		if _, err := parse(text); err != nil {
			a.report(w.pos, fix, "%v", err)
		}
	}
	return func(p *play) (T, error) { return parse(p.expand(w)) }
}

func (a *args) integer(w word, least, most int) value[int] {
	what := fmt.Sprintf("number from %d to %d", least, most)
	if most == unbounded {
		what = fmt.Sprintf("number of %d or more", least)
	}
	return parseValue(a, w, "give a "+what, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, notA(what, text)
		}
		return n, nil
	})
}

const unbounded = 1<<31 - 1
