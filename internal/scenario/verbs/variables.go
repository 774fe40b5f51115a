package scenarios

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

const (
	maxCapture = 16 << 20
	// The kernel limits an environment, so a long value goes only to the lines
	// that name it.
	longValue = 1 << 10
	// carrier brings the variables to the shell without their showing in its
	// arguments, where ps and pgrep -f would find them.
	carrier = "TWOMACHINE_VARS"
	// maxCarried is the kernel's limit on one variable or argument.
	maxCarried = 128 << 10
)

func (p *play) setLabVariables() {
	for _, plan := range p.scenario.Topology.Machines {
		m := p.lab.Machine(plan.Name)
		var addr string
		if m.Addr().IsValid() {
			addr = m.Addr().String()
		}
		for i, value := range []string{m.Home(), m.Workspace(), m.User(), addr} {
			p.variables[plan.VarPrefix()+machineVariables[i]] = value
		}
	}
	if p.scenario.Topology.Model() != nil {
		p.variables["model_url"] = p.lab.Model().URL()
	}
}

// variable doubts an empty value, unless env has given it.
func (p *play) variable(name string) string {
	value := p.variables[name]
	if value == "" && (p.captured[name] || !slices.Contains(p.exports, name)) {
		p.doubtf("capture it with a pattern that cannot be empty, such as -re '.+'", "$%s is empty", name)
	}
	return value
}

func (p *play) expand(w word) string { return w.expand(p.variable) }

// knowsAll reports whether each of the word's variables has been set.
func (p *play) knowsAll(w word) bool {
	return !slices.ContainsFunc(w.parts, func(part part) bool {
		_, set := p.variables[part.text]
		return part.isVariable && !set
	})
}

var anyVariableUse = regexp.MustCompile(strings.TrimPrefix(variableUse.String(), "^"))

// expandKnown is for text that has no quoting, where any other $ stands for itself.
func (p *play) expandKnown(text string) string {
	return anyVariableUse.ReplaceAllStringFunc(text, func(use string) string {
		if value, known := p.variables[strings.Trim(use, "${}")]; known {
			return value
		}
		return use
	})
}

func (p *play) exported() []string {
	var env []string
	for _, name := range p.exports {
		env = append(env, name+"="+p.variables[name])
	}
	return env
}

// shellCommand runs a line with the variables set in its shell and not exported.
func (p *play) shellCommand(l shellLine) machines.Command {
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(p.variables)) {
		value := p.variables[name]
		awkward := len(value) > longValue || strings.Contains(value, "\x00")
		if shell.IsName(name) && !slices.Contains(p.exports, name) && (!awkward || strings.Contains(l.line, name)) {
			assignments = append(assignments, name+"="+shell.Quote(value))
		}
	}
	return machines.Command{
		Line: `eval "$` + carrier + `"; unset ` + carrier + "; " + l.line, Root: l.root,
		Env: append(p.exported(), carrier+"="+strings.Join(assignments, " ")),
	}
}

// checkFits refuses what the kernel would, and names the cause.
func checkFits(c machines.Command) error {
	for _, text := range slices.Concat(c.Env, c.Args, []string{c.Line}) {
		if len(text) >= maxCarried {
			return fmt.Errorf("a command cannot be given %s in its variables or in one argument, as Linux takes less than %s; pass it in a file", spool.Size(int64(len(text))), spool.Size(maxCarried))
		}
	}
	return nil
}

// asWritten takes off a shell's arguments what shellCommand added.
func asWritten(args []string) []string {
	args = slices.Clone(args)
	for i := range args {
		args[i] = strings.TrimPrefix(args[i], `eval "$`+carrier+`"; unset `+carrier+"; ")
	}
	return args
}

func parseEnv(a *args) action {
	type assignment struct {
		name  string
		value word
	}
	var all []assignment
	for first := true; first || len(a.words) > 0; first = false {
		w, ok := a.take("NAME=VALUE")
		name, value, found := w.cut("=")
		if found {
			a.define(w.pos, name)
			a.scope.exported[name] = true
			all = append(all, assignment{name, value})
		} else if ok {
			a.report(w.pos, "write NAME=VALUE, with VALUE in quotes if it has spaces", "this is not an assignment")
		}
	}
	return do(func(_ context.Context, p *play) error {
		for _, as := range all {
			p.set(as.name, p.expand(as.value))
			delete(p.captured, as.name)
			if !slices.Contains(p.exports, as.name) {
				p.exports = append(p.exports, as.name)
			}
		}
		return nil
	})
}

func parseCapture(a *args) action {
	re, hasRE := a.options(nil, "-re")["-re"]
	check := textCheck{text: re, re: true, captures: true}
	if hasRE {
		a.checkPattern(check)
	}
	name, at, ok := a.name("NAME")
	if ok {
		a.define(at, name)
	}
	var job string
	var from *source
	if len(a.words) > 0 {
		var known *jobName
		job, known = a.job()
		from, a.kind = known.source, a.kind|changes
	} else {
		from = a.lastCommand()
	}
	a.step.reads = from.line
	return func(ctx context.Context, p *play) (answer, error) {
		subject, texts := "stdout", []spool.Text(nil)
		switch {
		case job == "" && p.last == nil || job != "" && p.jobs[job] == nil:
			return answer{}, errors.New("what it would capture from never started")
		case job == "":
			texts = append(texts, p.last.stdout.Text())
		default:
			subject, texts = "the output of "+job, p.jobs[job].output()
		}
		if !hasRE {
			return answer{holds: true, subject: subject, predicate: "be captured", saw: "that it was"}, p.capture(name, texts...)
		}
		m, err := check.matcher(p)
		if err != nil {
			return answer{}, err
		}
		a, err := p.captureMatch(ctx, name, subject, m, texts)
		if job != "" {
			p.jobs[job].wasRead = p.jobs[job].wasRead || a.holds
			a.evidence = func() []events.Text { return p.jobs[job].evidence(p) }
		}
		return a, err
	}
}

func (p *play) captureMatch(ctx context.Context, name, subject string, m matcher, texts []spool.Text) (answer, error) {
	a := answer{subject: subject, predicate: m.predicate(), saw: "no match"}
	a.evidence = func() []events.Text { return []events.Text{p.excerpt(subject, texts[0])} }
	for _, text := range texts {
		var group spool.Text
		if err := m.find(ctx, text, func(found spool.Match) bool { a.holds, group = true, found.Group; return false }); err != nil {
			return a, err
		}
		if a.holds {
			a.saw = "that it does"
			return a, p.capture(name, group)
		}
	}
	return a, nil
}

func (p *play) capture(name string, texts ...spool.Text) error {
	var value string
	for _, text := range texts {
		if text.Len() > maxCapture {
			return fmt.Errorf("%s is more than the %s that a variable holds; pick a part with -re", spool.Size(text.Len()), spool.Size(maxCapture))
		}
		loaded, err := text.Load()
		if err != nil {
			return err
		}
		value += loaded
	}
	p.set(name, strings.TrimRight(value, "\n"))
	p.captured[name] = true
	return nil
}
