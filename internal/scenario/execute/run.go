package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

const (
	// leastStartLimit keeps a short Timeout from failing a start on a busy daemon.
	leastStartLimit = time.Minute
	// wrapUpLimit bounds the diagnostics and the sweep.
	wrapUpLimit = 30 * time.Second
)

// A play is one run of a scenario, in a lab of its own.
type play struct {
	censor
	scenario    *Scenario
	daemon      *machines.Daemon
	lab         *machines.Lab
	began       time.Time
	artifactDir func() (string, error)
	// background is the life of jobs, which ends after the sweep.
	background context.Context

	// step is the one that is running or is blamed, and reached the line of the
	// last that has begun.
	step    *step
	reached int
	// completed is the line of the last step that has passed.
	completed int
	// strict makes a step fail for a doubt, which is otherwise one of the warnings.
	strict   bool
	doubt    *topology.Problem
	warnings topology.Problems
	// captured holds the variables whose values come from a machine's output.
	captured    map[string]bool
	stepTimeout time.Duration
	variables   map[string]string
	exports     []string
	// last is the result that checks look at. scratch is the last that belongs
	// to no job, and is dropped by the next command.
	last, scratch *result
	jobs          map[string]*job
	started       []*job
	triggers      []trigger
	faults        faultLog
	artifacts     []artifact
	found         *events.Evidence
	allowed       []allowance
	leaksTold     int
	// hasFailed is set if the steps failed before any interruption.
	hasFailed bool
	// atTimeout lists each machine's processes, if a step has timed out.
	atTimeout []string
	// debug, if set, is called when a step has failed.
	debug func(context.Context, Stop)
	// shown names the evidence and the warnings that have been shown already.
	shown map[string]bool
}

func newPlay(s *Scenario, daemon *machines.Daemon, sink events.Sink, artifactDir func() (string, error)) *play {
	return &play{
		censor: censor{sink: sink}, scenario: s, daemon: daemon, began: time.Now(), artifactDir: artifactDir,
		stepTimeout: defaultStepTimeout, variables: map[string]string{}, jobs: map[string]*job{}, shown: map[string]bool{},
		captured: map[string]bool{},
	}
}

// run starts a lab, plays the steps, and leaves nothing.
func (p *play) run(ctx context.Context, known *versions) (end ending) {
	t, removeFiles, err := p.scenario.topologyForRound()
	if err != nil {
		return endingFor(err)
	}
	defer removeFiles()
	if err := p.startLab(ctx, t); err != nil {
		return endingFor(err)
	}
	background, endJobs := context.WithCancel(context.Background())
	p.background = background
	defer func() {
		end = end.and(p.keepArtifacts()).and(p.lab.Close())
		if p.withholding {
			for saw := range p.quotes {
				end.atStep = strings.ReplaceAll(end.atStep, saw, withheld)
			}
			end.atStep, end.besides = withoutLog(end.atStep), withoutLog(end.besides)
		}
		end.atStep, end.besides = p.mask(end.atStep), p.mask(end.besides)
		endJobs()
		p.release()
	}()
	end = p.playSteps(ctx)
	p.hasFailed = end.outcome == events.Failed && ctx.Err() == nil
	p.afterSteps(ctx, end)
	if ctx.Err() != nil {
		return end
	}
	return p.wrapUp(ctx, end, known)
}

func (p *play) startLab(ctx context.Context, t *topology.Topology) error {
	limit := max(p.scenario.timeout, leastStartLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeoutError(fmt.Sprintf("the lab's start timed out after %v", limit)))
	defer cancel()
	_, err := p.daemon.StartWith(ctx, t, func(ctx context.Context, lab *machines.Lab) error {
		p.lab = lab
		p.setLabVariables()
		_, unwatchable := p.strayLookups(ctx)
		return cmp.Or(unwatchable, p.placeFiles(ctx), p.openLinks(ctx))
	})
	if err != nil {
		return err
	}
	var credentials []leak.Secret
	for _, m := range p.lab.Machines() {
		for _, c := range m.Credentials() {
			credentials = append(credentials, leak.Secret(c))
		}
	}
	p.hide(credentials...)
	p.passOnWarnings()
	p.emit(p.describeLab())
	return nil
}

func (p *play) playSteps(interrupt context.Context) ending {
	s := p.scenario
	ctx, cancel := context.WithTimeoutCause(interrupt, s.timeout, timeoutError(fmt.Sprintf("the scenario timed out after %v; its Timeout: header sets that", s.timeout)))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-p.lab.Done():
			stop(p.lab.Err())
		case <-ctx.Done():
		}
	}()
	holdUntil := s.lastToSetASecret()
	if holdUntil > 0 {
		p.hold()
	}
	var printed []events.Text // by the phase's last command, and so on view already
	for i := range s.steps {
		if p.step, p.reached = &s.steps[i], s.steps[i].line; p.step.phase != nil {
			p.emit(events.PhaseStarted{Title: *p.step.phase})
			printed = nil
		}
		ended := p.playStep(ctx)
		if ended.Output != nil {
			printed = ended.Output
		}
		if f := ended.Failure; f != nil {
			f.Evidence = slices.DeleteFunc(f.Evidence, func(t events.Text) bool { return slices.Contains(printed, t) })
			p.excuse(interrupt, &ended)
		}
		if p.emit(ended); ended.Failure != nil {
			return p.endingAt(ended)
		}
		p.completed = p.step.line
		if p.step.line == holdUntil {
			p.stopHolding()
		}
	}
	if end := p.settleTriggers(); end.outcome != events.Passed {
		return end
	}
	if end := p.judgeJobs(ctx); end.outcome != events.Passed {
		return end
	}
	return p.judgeLookups(ctx)
}

// excuse clears a step that has failed of what was not its doing.
func (p *play) excuse(interrupt context.Context, ended *events.StepEnded) {
	if ended.Outcome == events.Failed {
		if lost := p.daemon.Ping(interrupt); lost != nil && interrupt.Err() == nil {
			ended.Outcome, ended.Failure = events.Unavailable, &events.Failure{Error: "the daemon was lost"}
		}
	}
	if interrupt.Err() != nil {
		ended.Outcome = events.Interrupted
	}
}

func (p *play) endingAt(ended events.StepEnded) ending {
	return ending{outcome: ended.Outcome, atStep: fmt.Sprintf("%s: %s", p.stepLabel(), ended.Failure.Summary())}
}

func (p *play) playStep(ctx context.Context) events.StepEnded {
	st, began := p.step, time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, p.stepTimeout, timeoutError(fmt.Sprintf("the step timed out after %v", p.stepTimeout)))
	defer cancel()
	later, done := p.outlasting(ctx)
	t := st.try(later, p)
	// A step that came to an end while the processes were listed is still too late.
	if p.atTimeout = done(); p.atTimeout != nil && t.err == nil && t.expired == nil {
		t.err = context.Cause(ctx)
	}
	ended := events.StepEnded{Line: st.line, Text: st.text, Machine: st.machine, Output: t.output, Screen: t.screen, At: began.Sub(p.began), Took: time.Since(began)}
	ended.Outcome, ended.Failure = st.judge(t)
	if ended.Failure == nil {
		if ended.Failure = p.settleDoubt(); ended.Failure != nil {
			ended.Outcome = events.Failed
		}
	}
	if ended.Failure == nil {
		if leaks := p.newLeaks(p.lab.Leaks()); leaks != "" {
			ended.Outcome, ended.Failure = events.Failed, &events.Failure{Wanted: "no credential or secret to leak", Saw: "that " + leaks}
		}
	}
	if f := ended.Failure; f != nil {
		ended.Screen = ""
		for _, text := range append(f.Evidence, t.output...) {
			p.shown[text.Name] = true
		}
	}
	return ended
}

// doubtf says that the present step may pass without having checked what it
// appears to. It counts only if the step does pass, and only the first counts.
func (p *play) doubtf(fix, format string, args ...any) {
	if p.doubt == nil {
		p.doubt = &topology.Problem{Pos: topology.Pos{File: p.scenario.File, Line: p.step.line}, Message: fmt.Sprintf(format, args...), Fix: fix}
	}
}

// settleDoubt turns the present doubt into a warning or, if the play is strict, a failure.
func (p *play) settleDoubt() *events.Failure {
	doubt := p.doubt
	p.doubt = nil
	switch {
	case doubt == nil:
	case p.strict:
		return &events.Failure{Error: doubt.Message + "\nfix: " + doubt.Fix}
	default:
		p.warnings = append(p.warnings, *doubt)
	}
	return nil
}

// failLate blames a step that had passed for what has come out since.
func (p *play) failLate(st *step, phase string, f *events.Failure) ending {
	p.step = st
	ended := events.StepEnded{Line: st.line, Text: st.text, Machine: st.machine, At: time.Since(p.began), Outcome: events.Failed, Failure: f}
	p.emit(events.PhaseStarted{Title: phase})
	p.emit(ended)
	return p.endingAt(ended)
}

// passOnWarnings emits the lab's warnings, each once.
func (p *play) passOnWarnings() {
	for _, w := range p.lab.Warnings() {
		if text := w.String(); !p.shown[text] {
			p.shown[text] = true
			p.emit(events.Warning{Text: text})
		}
	}
}

func (p *play) release() {
	if p.scratch != nil {
		p.scratch.close()
	}
	for _, j := range p.started {
		<-j.Done()
		j.close()
	}
}

// stepLabel names the present step wherever its processes turn up.
func (p *play) stepLabel() string {
	return fmt.Sprintf("%s:%d: %s", p.scenario.File, p.step.line, p.step.text)
}
