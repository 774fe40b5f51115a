package verbs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/execute"
	"github.com/twomachine/twomachine/internal/scenario/fault"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// A trigger is a fault that a step has set for later.
type trigger struct {
	*machines.Trigger
	step *syntax.Step
}

func parseLink(a *args) action {
	ends := a.linkEnds()
	chosen := a.fault()
	size := a.triggerSize()
	return do(func(ctx context.Context, r *run) error {
		apply, err := chosen(r)
		if err != nil {
			return err
		}
		link, err := r.Lab.Link(ctx, ends[0], ends[1])
		if err != nil {
			return err
		}
		st := r.Step
		fire := func(ctx context.Context) error {
			err := apply(link, ctx)
			if err == nil {
				r.faults.record(st, ends[:]...)
			}
			return err
		}
		if size == nil {
			return fire(ctx)
		}
		bytes, err := size(r)
		if err != nil {
			return err
		}
		armed, err := link.After(ctx, bytes, fire)
		if err == nil {
			r.faults.triggers = append(r.faults.triggers, trigger{armed, r.Step})
		}
		return err
	})
}

func (a *args) linkEnds() (ends [2]string) {
	known := a.Scope.Topology != nil
	var at topology.Pos
	for i, what := range []string{"first machine", "second machine"} {
		var ok bool
		ends[i], at, ok = a.Literal(what)
		known = ok && a.CheckMachine(at, ends[i]) && known
	}
	if !known {
		return ends
	}
	if refused, ok := errors.AsType[topology.Problems](a.Scope.Topology.CheckLink(ends[0], ends[1])); ok {
		a.Report(at, refused[0].Fix, "%s", refused[0].Message)
	} else if !slices.Contains(a.program.links, ends) {
		a.program.links = append(a.program.links, ends)
	}
	return ends
}

func (a *args) fault() value[fault.Fault] {
	name, at, ok := a.Literal("FAULT")
	kind, known := fault.Named(name)
	switch {
	case known && kind.Amount == "":
		return func(*run) (fault.Fault, error) { return kind.Parse("") }
	case known:
		w, _ := a.Take(kind.Amount)
		return parseValue(a, w, kind.Fix, kind.Parse)
	case ok:
		a.Report(at, hint.Choose(name, fault.Names()), "unknown fault %s", syntax.Quote(name))
	}
	a.Misused = true
	return nil
}

// triggerSize returns nil if no "after SIZE" follows.
func (a *args) triggerSize() value[int64] {
	if len(a.Words) == 0 {
		return nil
	}
	if next, _ := a.Words[0].Literal(); next != "after" {
		return nil
	}
	a.Take("after")
	w, _ := a.Take("SIZE")
	return parseValue(a, w, fault.SizeFix, fault.ParseSize)
}

// openLinks prepares the links that steps name, so that their faults apply at once.
func (f *faultLog) openLinks(ctx context.Context) error {
	var group errgroup.Group
	for _, ends := range f.run.program.links {
		group.Go(func() error {
			_, err := f.run.Lab.Link(ctx, ends[0], ends[1])
			return err
		})
	}
	return group.Wait()
}

// A faultLog holds the faults of a run: those that have been applied, and those that are set for later.
type faultLog struct {
	run      *run
	triggers []trigger

	mu      sync.Mutex // guards applied, since a trigger can fire at any time
	applied []events.FaultApplied
}

func (f *faultLog) record(st *syntax.Step, machines ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.applied = append(f.applied, events.FaultApplied{Line: st.Line, Text: st.Text, Machines: machines, At: time.Since(f.run.Began)})
}

func (f *faultLog) report(context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, applied := range f.applied {
		f.run.Out.Emit(applied)
	}
}

// checkTriggers fails the first step whose fault never fired. Without the fault, the scenario has not
// tested what it says.
func (f *faultLog) checkTriggers(context.Context) execute.Verdict {
	for _, t := range f.triggers {
		began := time.Now()
		err := t.Stop()
		if err == nil {
			continue
		}
		if errors.Is(err, machines.ErrNotFired) {
			err = fmt.Errorf("%w before a heal or the last step", err)
		}
		f.triggers = nil // so that diagnose does not repeat the failure
		return f.run.Blame(t.step, "a fault that was set for later", events.StepEnded{
			Outcome: execute.VerdictFor(err).Outcome, Failure: &events.Failure{Error: err.Error()}, Took: time.Since(began),
		})
	}
	return execute.Pass
}

// diagnose says which triggers fired, since a scenario may have failed because one did not.
func (f *faultLog) diagnose(context.Context) []events.Text {
	var b strings.Builder
	for _, t := range f.triggers {
		outcome := "it fired"
		if err := t.Stop(); err != nil {
			outcome = err.Error()
		}
		fmt.Fprintf(&b, "line %d: %s: %s\n", t.step.Line, t.step.Text, outcome)
	}
	return []events.Text{{Name: "faults that were set for later", Body: b.String()}}
}
