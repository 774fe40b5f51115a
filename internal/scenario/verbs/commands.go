package scenarios

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

// maxOutput is how much one step may print or read.
const maxOutput = 1 << 30

// A result is what a command has printed and, once it has ended, its status.
type result struct {
	stdout, stderr *spool.Spool
	status         int
	// didNotRun says why the command, or a part of it, never ran, if that is so.
	didNotRun string
	// merged is true on a terminal, where all output is in stdout.
	merged bool
}

func newResult() *result {
	budget := spool.NewBudget(maxOutput)
	return &result{stdout: spool.New(budget), stderr: spool.New(budget)}
}

func (r *result) close() {
	r.stdout.Close()
	r.stderr.Close()
}

func (r *result) texts(p *play) []events.Text {
	return []events.Text{p.excerpt("stdout", r.stdout.Text()), p.excerpt("stderr", r.stderr.Text())}
}

// launchFailures are the statuses with which a shell says that a program never ran.
var launchFailures = map[int]string{126: "could not be run", 127: "was not found"}

// answer says whether the command exited 0.
func (r *result) answer(subject string) answer {
	a := answer{holds: r.status == 0, subject: subject, predicate: "exit 0", saw: fmt.Sprintf("status %d", r.status)}
	if why, broken := launchFailures[r.status]; broken {
		a.saw, a.broken = a.saw+", which means that a program "+why, true
	}
	return a
}

// A shellLine is "M$ LINE" or "M# LINE".
type shellLine struct {
	machine, line string
	root          bool
	source        *source
	// posix is true if the line is known to suit any shell.
	posix bool
}

func (a *args) shellLine() shellLine {
	at := a.pos()
	parts := prompt.FindStringSubmatch(a.peek())
	if parts == nil {
		a.misuse(at, "%s lacks its M$ LINE", a.verb.name)
		return shellLine{source: &source{}}
	}
	a.knowsMachine(at, parts[1])
	if parts[3] != "" {
		a.report(at, "put a space after "+parts[1]+parts[2], "the command runs into its prompt")
	} else if a.next(); a.rest() == "" {
		a.report(at, "put a line of shell after the prompt", "there is no command to run")
	}
	l := shellLine{machine: parts[1], line: a.rest(), root: parts[2] == "#"}
	l.source, l.posix = a.checkShell(l.machine)
	return l
}

func parsePrompt(a *args) action {
	l := a.shellLine()
	a.scope.setLast(l.source)
	if a.step.turn == "!" {
		a.relyOnAbsence(l.source)
	}
	return func(ctx context.Context, p *play) (answer, error) {
		a, err := p.command(ctx, l.machine, p.shellCommand(l))
		if err == nil {
			a = p.explainFailure(ctx, l, p.last, a)
		}
		return a, err
	}
}

var (
	syntaxError = regexp.MustCompile(`(?im)^sh: .*syntax error.*`)
	// expansionError is how a shell refuses syntax that it reads only as it runs a line.
	expansionError = regexp.MustCompile(`(?im)^sh: .*(bad substitution|arithmetic).*`)
	notFound       = regexp.MustCompile(`(?m)^sh: (?:line )?(?:\d+: )?(\S+): (?:command )?not found`)
)

// explainFailure finds out whether the shell ran all of a line that has ended.
// A line that the shell refused has failed for no reason that ! could mean.
func (p *play) explainFailure(ctx context.Context, l shellLine, r *result, a answer) answer {
	text := r.stderr.Text()
	if r.merged {
		text = r.stdout.Text()
	}
	said, _ := text.Slice(0, min(text.Len(), 64<<10)).Load() // without it, nothing more is known
	refused := r.status != 0 && (!l.posix && expansionError.MatchString(said) || syntaxError.MatchString(said) && !p.shellTakes(ctx, l))
	missing := notFound.FindStringSubmatch(said)
	switch {
	case refused:
		r.didNotRun = "the machine's sh refused the line"
		a.saw, a.broken = fmt.Sprintf("status %d, because %s; for bash's syntax, use bash -c", r.status, r.didNotRun), true
	case a.broken:
		r.didNotRun = "a program " + launchFailures[r.status]
	case missing != nil && strings.Contains(l.line, missing[1]):
		r.didNotRun = "the program " + missing[1] + " was not found"
	}
	if p.step.turn == "!" {
		p.doubtUnlessRan(l.source, r)
		for _, use := range lint.ParseCommand(l.line).Uses() {
			if p.captured[use.Name] && !use.Quoted && !use.MayBeUnset {
				p.variable(use.Name) // which doubts an empty one
			}
		}
	}
	return a
}

// shellTakes asks the machine's own shell, which reads a whole line before it runs any of it.
func (p *play) shellTakes(ctx context.Context, l shellLine) bool {
	res, err := p.lab.Machine(l.machine).Run(ctx, "exit 0; "+l.line)
	return err != nil || res.Status == 0
}

// doubtUnlessRan is for a step that would pass if the command had done nothing.
func (p *play) doubtUnlessRan(s *source, r *result) {
	if r.didNotRun != "" && !s.examined {
		p.doubtf("correct the command; if that is meant, check it with status or stderr", "this step shows nothing, since %s", r.didNotRun)
	}
}

func parseExec(a *args) action {
	machine := a.machine()
	program, _ := a.take("PROGRAM")
	words := append([]word{program}, a.words...)
	a.words = nil
	a.scope.setLast(&source{line: a.number})
	for _, w := range words {
		if lint.IsShellOperator(w.typed) {
			a.warn(w.pos, "write "+machine+"$ LINE, or put it in quotes", "exec uses no shell, so %s is only an argument", w.typed)
		}
		if a.step.turn == "!" {
			a.checkWord(w, false)
			a.warnOf(w.pos, w.typed, lint.Wildcards(w.typed, false))
		}
	}
	return func(ctx context.Context, p *play) (answer, error) {
		c := machines.Command{Env: p.exported()}
		for _, w := range words {
			c.Args = append(c.Args, p.expand(w))
		}
		a, err := p.command(ctx, machine, c)
		if err == nil && a.broken {
			p.last.didNotRun = "the program " + launchFailures[p.last.status]
		}
		return a, err
	}
}

// command runs a command to its end, and makes it the last one.
func (p *play) command(ctx context.Context, machine string, c machines.Command) (answer, error) {
	if err := checkFits(c); err != nil {
		return answer{}, err
	}
	r := newResult()
	c.Stdout, c.Stderr, c.Label = r.stdout, r.stderr, p.stepLabel()
	job, err := p.lab.Machine(machine).Start(ctx, c)
	if err == nil {
		r.status, err = job.Wait()
	}
	if p.scratch != nil {
		p.scratch.close()
	}
	p.last, p.scratch = r, r
	a := r.answer("the command")
	if a.output = r.texts(p); err != nil {
		a.saw = ""
	}
	return a, err
}

func parseStream(name string) func(*args) action {
	return func(a *args) action {
		check := a.textCheck(a.textOptions())
		last := a.lastCommand()
		a.checkStream(name, last, check)
		return func(ctx context.Context, p *play) (answer, error) {
			if check.wantsNothing() {
				p.doubtUnlessRan(last, p.last)
			}
			m, err := check.matcher(p)
			if err != nil {
				return answer{}, err
			}
			text := map[string]*spool.Spool{"stdout": p.last.stdout, "stderr": p.last.stderr}[name].Text()
			found, err := m.check(ctx, name, text)
			found.evidence = func() []events.Text { return []events.Text{p.excerpt(name, text)} }
			return found, err
		}
	}
}

// checkStream looks for a check of a stream that the command cannot have written to.
func (a *args) checkStream(name string, last *source, check textCheck) {
	switch {
	case name == "stderr" && last.terminal:
		a.report(a.at, "check stdout, which has all that the job printed", "the job on line %d is on a terminal, which has no separate stderr", last.line)
	case !check.wantsNothing():
		last.examined = last.examined || name == "stderr"
	case slices.Contains(last.redirected, name):
		a.warn(a.at, "remove the redirection, or check where it leads", "the command on line %d redirects its %s, so this cannot fail", last.line, name)
	default:
		a.relyOnAbsence(last)
	}
}

func parseStatus(a *args) action {
	w, _ := a.take("N")
	number := a.integer(w, 0, 255)
	last := a.lastCommand()
	last.examined = last.examined || a.step.turn == ""
	return func(_ context.Context, p *play) (answer, error) {
		if p.step.turn == "!" {
			p.doubtUnlessRan(last, p.last)
		}
		want, err := number(p)
		return answer{
			holds: p.last.status == want, subject: "the status", predicate: fmt.Sprintf("be %d", want), saw: fmt.Sprintf("status %d", p.last.status),
		}, err
	}
}

func parseTimeout(a *args) action {
	w, _ := a.take("DURATION")
	limit := parseValue(a, w, durationFix, parseDuration)
	return do(func(_ context.Context, p *play) (err error) {
		p.stepTimeout, err = limit(p)
		return err
	})
}

// A skipError ends a scenario on purpose.
type skipError struct{ reason string }

func (e *skipError) Error() string { return e.reason }

// parseSkip takes the reason as prose, in which an apostrophe is no quote.
func parseSkip(a *args) action {
	reason := strings.TrimSpace(a.rest())
	if n := len(reason); n >= 2 && reason[0] == reason[n-1] && strings.Count(reason, reason[:1]) == 2 && (reason[0] == '"' || reason[0] == '\'') {
		reason = reason[1 : n-1]
	}
	if reason == "" {
		a.misuse(a.at, "skip lacks its REASON")
	}
	a.step.skip = reason
	return do(func(_ context.Context, p *play) error { return &skipError{p.expandKnown(reason)} })
}
