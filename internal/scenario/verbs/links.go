package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/lab/fault"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// A trigger is a fault that a step has set for later.
type trigger struct {
	*machines.Trigger
	step *step
}

func parseLink(a *args) action {
	ends := a.linkEnds()
	chosen := a.fault()
	size := a.triggerSize()
	return do(func(ctx context.Context, p *play) error {
		apply, err := chosen(p)
		if err != nil {
			return err
		}
		link, err := p.lab.Link(ctx, ends[0], ends[1])
		if err != nil {
			return err
		}
		st := p.step
		fire := func(ctx context.Context) error {
			err := apply(link, ctx)
			if err == nil {
				p.noteFault(st, ends[:]...)
			}
			return err
		}
		if size == nil {
			return fire(ctx)
		}
		bytes, err := size(p)
		if err != nil {
			return err
		}
		armed, err := link.After(ctx, bytes, fire)
		if err == nil {
			p.triggers = append(p.triggers, trigger{armed, p.step})
		}
		return err
	})
}

func (a *args) linkEnds() (ends [2]string) {
	known := a.scope.topology != nil
	var at topology.Pos
	for i, what := range []string{"first machine", "second machine"} {
		var ok bool
		ends[i], at, ok = a.name(what)
		known = ok && a.knowsMachine(at, ends[i]) && known
	}
	if !known {
		return ends
	}
	if refused, ok := errors.AsType[topology.Problems](a.scope.topology.CheckLink(ends[0], ends[1])); ok {
		a.report(at, refused[0].Fix, "%s", refused[0].Message)
	} else if !slices.Contains(a.scenario.links, ends) {
		a.scenario.links = append(a.scenario.links, ends)
	}
	return ends
}

func (a *args) fault() value[fault.Fault] {
	name, at, ok := a.name("FAULT")
	kind, known := fault.Named(name)
	switch {
	case known && kind.Amount == "":
		return func(*play) (fault.Fault, error) { return kind.Parse("") }
	case known:
		w, _ := a.take(kind.Amount)
		return parseValue(a, w, kind.Fix, kind.Parse)
	case ok:
		a.report(at, hint.Choose(name, fault.Names()), "unknown fault %s", quote(name))
	}
	a.misused = true
	return nil
}

// triggerSize returns nil if no "after SIZE" follows.
func (a *args) triggerSize() value[int64] {
	if len(a.words) == 0 {
		return nil
	}
	if word, _ := a.words[0].literal(); word != "after" {
		return nil
	}
	a.take("after")
	w, _ := a.take("SIZE")
	return parseValue(a, w, fault.SizeFix, fault.ParseSize)
}

// openLinks readies the links that steps name, so that their faults apply at once.
func (p *play) openLinks(ctx context.Context) error {
	var group errgroup.Group
	for _, ends := range p.scenario.links {
		group.Go(func() error {
			_, err := p.lab.Link(ctx, ends[0], ends[1])
			return err
		})
	}
	return group.Wait()
}

// settleTriggers fails the first step whose fault never came. A scenario that
// went on without it has not shown what it says.
func (p *play) settleTriggers() ending {
	for _, t := range p.triggers {
		began := time.Now()
		err := t.Stop()
		if err == nil {
			continue
		}
		if errors.Is(err, machines.ErrNotFired) {
			err = fmt.Errorf("%w before a heal or the last step", err)
		}
		p.step = t.step
		ended := events.StepEnded{Line: t.step.line, Text: t.step.text, Machine: t.step.machine, At: began.Sub(p.began), Took: time.Since(began)}
		ended.Outcome, ended.Failure = t.step.judge(trial{err: err})
		p.emit(events.PhaseStarted{Title: "a fault that was set for later"})
		p.emit(ended)
		p.triggers = nil
		return p.endingAt(ended)
	}
	return ending{outcome: events.Passed}
}

// describeTriggers is for a scenario that has failed, perhaps for want of one.
func (p *play) describeTriggers() events.Text {
	var b strings.Builder
	for _, t := range p.triggers {
		outcome := "it fired"
		if err := t.Stop(); err != nil {
			outcome = err.Error()
		}
		fmt.Fprintf(&b, "line %d: %s: %s\n", t.step.line, t.step.text, outcome)
	}
	return events.Text{Name: "faults that were set for later", Body: b.String()}
}
