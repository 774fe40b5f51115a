package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/report/terminal"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// Options adjust a run. The zero value uses the Docker CLI's daemon, silently.
type Options struct {
	// Daemon, if set, is used, so that several runs share its builds. Otherwise
	// Run connects to each of DockerHosts, as [machines.Connect] does, and spreads
	// the scenarios over them. What one of several leaves unfinished, because it
	// dies or hangs, runs on the others.
	Daemon      *machines.Daemon
	DockerHosts []string
	// Output gets a transcript. With Verbose, phases that pass are not folded.
	Output  io.Writer
	Verbose bool
	// ArtifactDir is where the artifact verb keeps files. The default is a new
	// temporary folder, which the transcript names.
	ArtifactDir string
	// RealProvider runs the scenarios of that class, which are otherwise skipped.
	RealProvider bool
	// Parallel is how many scenarios may run at once on each daemon, and Repeat
	// how many times each is run. The default of both is one.
	Parallel, Repeat int
	// Fresh keeps Run's own connection from reusing networks. See [machines.Options].
	Fresh bool
	// Strict makes errors of each scenario's Warnings, so that nothing runs, and
	// fails a step that would pass with a warning.
	Strict bool
	// Finished, if set, gets each result as it comes, one at a time.
	Finished func(Result)
	// Debug, if set, is called when a step fails. The lab lives until it returns.
	// Scenarios then run one at a time, on the first daemon.
	Debug func(context.Context, Stop)
}

// Run runs scenarios in order, each in a new lab, and returns when all that it
// made is gone. A scenario that fails is a result, not an error.
//
// Programs and images are built first. If one does not build, nothing runs, and
// the error is a [topology.Problems]. If ctx ends, the error is its cause, and
// the results are those of the scenarios that had begun. It is also an error,
// with all the results, if the daemon will not remove something.
func Run(ctx context.Context, scenarios []*Scenario, opts Options) ([]Result, error) {
	began := time.Now()
	r := newRunner(opts, events.Listener(ctx))
	if opts.Strict {
		var warnings topology.Problems
		for _, s := range scenarios {
			warnings = append(warnings, s.Warnings...)
		}
		if len(warnings) > 0 {
			return nil, warnings.Err()
		}
	}
	r.warn(scenarios)
	hosts, closeHosts, err := r.prepareHosts(ctx, scenarios)
	if err != nil && ctx.Err() == nil {
		_ = closeHosts() // no lab has been made
		return nil, err
	}
	started := events.RunStarted{Rounds: r.rounds, Daemons: len(hosts)}
	for _, s := range scenarios {
		started.Scenarios = append(started.Scenarios, events.Scenario{File: s.File, Title: s.Title, Requirements: s.Requirements, Tags: s.Tags})
	}
	r.emit(started)
	r.folders = nameFolders(scenarios)
	q := newQueue(hosts, scenarios, r.rounds)
	r.announce(q)
	results := r.runAll(ctx, q)
	err = closeHosts()
	r.emit(events.RunEnded{NotRun: len(scenarios)*r.rounds - len(results), Interrupted: ctx.Err() != nil, Took: time.Since(began)})
	return results, cmp.Or(context.Cause(ctx), err)
}

type runner struct {
	opts      Options
	rounds    int
	emit      events.Sink
	artifacts func() (string, error)
	versions  versions
	folders   []string // of each scenario, below artifacts
}

func newRunner(opts Options, listener events.Sink) *runner {
	r := &runner{opts: opts, rounds: max(opts.Repeat, 1)}
	if opts.Debug != nil {
		r.opts.Parallel = 1 // there is one terminal
	}
	if opts.Output != nil {
		listener = events.Tee(terminal.New(opts.Output, terminal.Options{Verbose: opts.Verbose}), listener)
	}
	var emitting sync.Mutex
	r.emit = func(e events.Event) {
		emitting.Lock()
		defer emitting.Unlock()
		listener(e)
	}
	r.artifacts = sync.OnceValues(func() (string, error) {
		if opts.ArtifactDir != "" {
			return opts.ArtifactDir, nil
		}
		return os.MkdirTemp("", "twomachine-artifacts-")
	})
	return r
}

func (r *runner) warn(scenarios []*Scenario) {
	var warnings topology.Problems
	for _, s := range scenarios {
		warnings = append(warnings, s.Topology.Warnings...)
	}
	for _, w := range warnings.Sorted() {
		r.emit(events.Warning{Text: w.String()})
	}
}

// announce tells the run's own daemon of the labs to come, if their order is certain.
func (r *runner) announce(q *queue) {
	h := q.hosts[0]
	if len(q.hosts) > 1 || r.opts.Parallel > 1 || r.opts.Daemon != nil || h.lost != nil {
		return
	}
	for _, t := range q.waiting {
		if r.skipAtOnce(t.scenario) == "" && h.obstacles[t.scenario] == nil {
			h.daemon.Expect(t.scenario.Topology)
		}
	}
}

// skipAtOnce says why a scenario needs no lab, if it needs none.
func (r *runner) skipAtOnce(s *Scenario) string {
	switch first := s.steps[0]; {
	case first.skip != "":
		return fmt.Sprintf("%s:%d: skipped: %s", s.File, first.line, first.skip)
	case s.Evidence == RealProvider && !r.opts.RealProvider:
		return s.File + ": skipped: it calls a real provider, and runs only with --real-provider"
	}
	return ""
}

// run plays one round. lost is set if the daemon was, which is why it ended.
func (r *runner) run(ctx context.Context, t task, h *host, emit events.Sink) (_ Result, lost error) {
	s, skip := t.scenario, r.skipAtOnce(t.scenario)
	started := events.ScenarioStarted{File: s.File, Title: s.Title, Index: t.index, Round: t.round, Folder: r.folder(t), At: time.Now()}
	if skip == "" && t.obstacle == nil {
		started.Daemon = h.daemon.Host()
	}
	emit(started)
	var end ending
	result := Result{Scenario: s, Round: t.round}
	switch {
	case skip != "":
		end = ending{outcome: events.Skipped, besides: skip}
	case t.obstacle != nil:
		end = endingFor(t.obstacle)
	default:
		end, lost = r.play(ctx, h.daemon, started.Folder, &result, emit)
	}
	emit(events.ScenarioEnded{Outcome: end.outcome, Reason: end.besides, Took: time.Since(started.At)})
	result.Outcome, result.Reason = Outcome(end.outcome), end.reason()
	return result, lost
}

// play fills in the result's line and evidence.
func (r *runner) play(ctx context.Context, daemon *machines.Daemon, folder string, result *Result, emit events.Sink) (end ending, lost error) {
	p := newPlay(result.Scenario, daemon, emit, func() (string, error) {
		root, err := r.artifacts()
		return filepath.Join(root, folder), err
	})
	p.debug, p.strict = r.opts.Debug, r.opts.Strict
	if end = p.run(ctx, &r.versions); end.outcome == events.Failed || end.outcome == events.Unavailable {
		lost = daemon.Ping(ctx)
	}
	switch {
	case ctx.Err() != nil && p.hasFailed:
		lost = nil // the interruption cut only its wrap-up short
	case ctx.Err() != nil:
		end.outcome, lost = events.Interrupted, nil
	case lost != nil:
		end = endingFor(lost)
	}
	if end.atStep != "" {
		result.Line = p.step.line
	}
	if p.found != nil && (end.outcome == events.Passed || end.outcome == events.Failed) {
		p.emit(*p.found)
		result.Evidence = result.Scenario.Evidence
		for _, v := range p.found.Versions {
			result.Versions = append(result.Versions, Version(v))
		}
	}
	return end, lost
}
