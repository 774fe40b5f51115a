package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

// A job is a command in the background.
type job struct {
	*machines.Job
	*result
	name, machine, label string
	// A job has one of these two.
	input    *io.PipeWriter
	terminal *machines.Terminal
	// printed is signalled when there is new output.
	printed chan struct{}
	// matched holds where the last match ended, in each of the two streams.
	// They are apart because the order between the streams is chance.
	matched [2]int64
	awaited bool
	// wasRead is set once a step has found something in its output.
	wasRead bool
	// line is what it runs, and step the one that started it.
	line shellLine
	step *step
}

var jobNamePattern = regexp.MustCompile(`^\w[\w.-]*$`)

// newJob reads the name of a job that starts here.
func (a *args) newJob() string {
	at, name := a.pos(), a.peek()
	if !jobNamePattern.MatchString(name) {
		a.misuse(at, "%s lacks a name for its job", a.verb.name)
		return ""
	}
	if old := a.scope.jobs[name]; old != nil && !old.awaited {
		a.report(at, "choose another name, or wait for that one first", "the job %s was started on line %d, and has not been waited for", name, old.line)
	}
	return a.next()
}

// parseJob reads "JOB M$ LINE". launch starts the command and sets j.Job.
func parseJob(a *args, terminal bool, launch func(_ context.Context, j *job, _ *machines.Machine, _ machines.Command) error) action {
	name := a.newJob()
	if name == "" {
		return nil
	}
	l := a.shellLine()
	l.line, l.source.terminal = execLast(l.line), terminal
	a.scope.jobs[name] = &jobName{source: l.source, machine: l.machine}
	a.scope.startedSince = name
	return do(func(ctx context.Context, p *play) error {
		j := &job{result: newResult(), name: name, machine: l.machine, label: p.stepLabel(), printed: make(chan struct{}, 1)}
		j.line, j.step, j.merged = l, p.step, terminal
		c := p.shellCommand(l)
		if err := checkFits(c); err != nil {
			return err
		}
		c.Label = j.label
		// The job outlives the step, unless the step ends while it is starting.
		life, cancel := context.WithCancelCause(p.background)
		defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
		if err := launch(life, j, p.lab.Machine(l.machine), c); err != nil {
			return err
		}
		p.jobs[name], p.started = j, append(p.started, j)
		return j.AwaitRunning(ctx)
	})
}

func parseStart(a *args) action {
	return parseJob(a, false, func(ctx context.Context, j *job, m *machines.Machine, c machines.Command) (err error) {
		var stdin *io.PipeReader
		stdin, j.input = io.Pipe()
		c.Stdin, c.Stdout, c.Stderr = stdin, &signalling{j.stdout, j.printed}, &signalling{j.stderr, j.printed}
		if j.Job, err = m.Start(ctx, c); err != nil {
			return err
		}
		go func() {
			<-j.Done()
			stdin.CloseWithError(fmt.Errorf("the job %s has ended", j.name))
		}()
		return nil
	})
}

type signalling struct {
	io.Writer
	signal chan<- struct{}
}

func (s *signalling) Write(p []byte) (int, error) {
	n, err := s.Writer.Write(p)
	select {
	case s.signal <- struct{}{}:
	default:
	}
	return n, err
}

func (j *job) output() []spool.Text {
	if j.terminal != nil {
		return []spool.Text{spool.String(j.terminal.Screen().String())}
	}
	return []spool.Text{j.stdout.Text(), j.stderr.Text()}
}

func (j *job) hasEnded() bool {
	select {
	case <-j.Done():
		return true
	default:
		return false
	}
}

func (j *job) evidence(p *play) []events.Text {
	if j.terminal != nil {
		return []events.Text{p.screenText(j, j.terminal.Screen())}
	}
	texts := j.texts(p)
	for i := range texts {
		texts[i].Name += " of " + j.name
	}
	return texts
}

// send writes to the job's input, or gives up when ctx ends.
func (j *job) send(ctx context.Context, text string) error {
	if j.hasEnded() {
		return fmt.Errorf("the job %s has ended", j.name)
	}
	if j.terminal != nil {
		return j.terminal.Type(ctx, text)
	}
	defer context.AfterFunc(ctx, func() { _ = j.input.Close() })()
	_, err := io.WriteString(j.input, text)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.ErrClosedPipe):
		return fmt.Errorf("the input of %s is closed", j.name)
	}
	return err
}

func parseType(a *args) action {
	a.options(nil)
	name := a.jobForInput()
	text, _ := a.take("TEXT")
	return do(func(ctx context.Context, p *play) error { return p.jobs[name].send(ctx, p.expand(text)) })
}

var signalNames = strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP
	TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

func parseSignal(a *args) action {
	name := a.jobForInput()
	given, at, ok := a.name("NAME")
	signal := strings.TrimPrefix(strings.ToUpper(given), "SIG")
	for i, known := range signalNames {
		if signal == fmt.Sprint(i+1) {
			signal = known
		}
	}
	if ok && !slices.Contains(signalNames, signal) {
		a.report(at, hint.Choose(signal, signalNames), "unknown signal %s", quote(given))
	}
	return do(func(ctx context.Context, p *play) error { return p.jobs[name].Signal(ctx, signal) })
}

func parseWait(a *args) action {
	name, known := a.job()
	known.awaited = true
	a.scope.setLast(known.source)
	if a.step.turn == "!" {
		a.relyOnAbsence(known.source)
	}
	return func(ctx context.Context, p *play) (a answer, err error) {
		j := p.jobs[name]
		select {
		case <-j.Done():
			j.status, err = j.Wait()
			j.awaited, p.last, a = true, j.result, j.answer("the job "+name)
			if err == nil {
				a = p.explainFailure(ctx, j.line, j.result, a)
			}
		case <-ctx.Done():
			a, err = answer{subject: "the job " + name, predicate: "exit 0", saw: "that it is still running"}, context.Cause(ctx)
		}
		a.output = j.evidence(p)
		return a, err
	}
}

// judgeJobs fails the first job that no step waits for and whose program never
// ran. The steps after it have not had what they appear to.
func (p *play) judgeJobs(ctx context.Context) ending {
	for _, j := range p.started {
		if j.awaited || !j.hasEnded() {
			continue
		}
		var err error
		if j.status, err = j.Wait(); err != nil {
			continue // it went with its machine
		}
		p.step = j.step
		a := p.explainFailure(ctx, j.line, j.result, j.answer("the job "+j.name))
		if !a.broken {
			continue
		}
		failure := &events.Failure{Wanted: "the job " + j.name + " to run", Saw: a.saw, Evidence: j.evidence(p)}
		if j.wasRead { // the steps may be about that very failure
			p.doubtf("if that is meant, add: ? wait "+j.name, "the job %s ended with %s", j.name, a.saw)
			failure = p.settleDoubt()
		}
		if failure != nil {
			p.shown[j.evidence(p)[0].Name] = true
			return p.failLate(j.step, "a job that was not waited for", failure)
		}
	}
	return ending{outcome: events.Passed}
}
