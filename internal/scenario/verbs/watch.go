package scenarios

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

// An allowance lets a machine look up a foreign path, and what is below it.
type allowance struct{ machine, path string }

func parseAllow(a *args) action {
	at := a.place()
	return do(func(_ context.Context, p *play) error {
		m, name, _, err := at.find(p)
		if err != nil {
			return err
		}
		p.allowed = append(p.allowed, allowance{m.Name(), path.Clean(m.Path(name))})
		return nil
	})
}

// strayLookups lists those that no step has allowed, wherever that step stands.
func (p *play) strayLookups(ctx context.Context) ([]machines.Lookup, error) {
	if !p.scenario.Topology.WatchPaths {
		return nil, nil
	}
	all, err := p.lab.Lookups(ctx)
	return slices.DeleteFunc(all, func(l machines.Lookup) bool {
		return slices.ContainsFunc(p.allowed, func(a allowance) bool {
			return a.machine == l.Machine && strings.HasPrefix(l.Path+"/", strings.TrimSuffix(a.path, "/")+"/")
		})
	}), err
}

func describeLookup(l machines.Lookup) string {
	return fmt.Sprintf("on %s, %s (pid %d) called %s on %s, which is private to %s", l.Machine, l.Program, l.PID, l.Call, l.Path, l.Owner)
}

func (p *play) lookupText(stray []machines.Lookup) events.Text {
	var b strings.Builder
	for _, l := range stray {
		if b.WriteString(describeLookup(l) + "\n"); l.Step != "" {
			b.WriteString("  from " + l.Step + "\n")
		}
	}
	return p.excerpt("lookups of other machines' paths", spool.String(b.String()))
}

// judgeLookups fails the step that caused the first stray lookup or, if that is
// not known, the last step.
func (p *play) judgeLookups(ctx context.Context) ending {
	stray, err := p.strayLookups(ctx)
	if len(stray) == 0 && err != nil { // one that is known fails the scenario, whatever else is missing
		return endingFor(err)
	}
	if len(stray) == 0 {
		return ending{outcome: events.Passed}
	}
	first := stray[0]
	if len(p.scenario.steps) == 0 {
		return ending{outcome: events.Failed, besides: describeLookup(first)}
	}
	for i := range p.scenario.steps {
		if p.step = &p.scenario.steps[i]; p.stepLabel() == first.Step {
			break
		}
	}
	ended := events.StepEnded{Line: p.step.line, Text: p.step.text, Machine: first.Machine, At: time.Since(p.began), Outcome: events.Failed, Failure: &events.Failure{
		Wanted: "no process to look up another machine's path; if it is meant, write allow " + first.Machine + ":PATH",
		Saw:    describeLookup(first),
	}}
	if len(stray) > 1 || first.Step == "" {
		ended.Failure.Saw += "; " + display.Count(len(stray), "lookup") + " in all"
		ended.Failure.Evidence = []events.Text{p.lookupText(stray)}
	}
	p.shown[p.lookupText(nil).Name] = true
	p.emit(events.PhaseStarted{Title: "the watch on paths"})
	p.emit(ended)
	return p.endingAt(ended)
}
