package record

import (
	"cmp"

	"github.com/twomachine/twomachine/internal/report/events"
)

func outcomeOf(o events.Outcome) Outcome {
	if o == events.Unavailable {
		return Unavailable
	}
	return cmp.Or(Outcome(o), Passed)
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// textsOf leaves out the empty ones.
func textsOf(texts []events.Text) (kept []Text) {
	for _, t := range texts {
		if t.Body != "" {
			kept = append(kept, Text(t))
		}
	}
	return kept
}

func requestOf(r events.Request) Request {
	return Request{Number: r.Number, Size: r.Size, Status: r.Status, Matched: r.Matched, From: r.From, At: seconds(r.At)}
}

// take adds an event from within a round.
func (r *Result) take(event events.Event) {
	switch e := event.(type) {
	case events.LabReady:
		r.Lab = &Lab{
			Machines: each(e.Machines, func(m events.Machine) Machine { return Machine(m) }),
			Networks: each(e.Networks, func(n events.Network) Network { return Network(n) }),
			Proved:   each(e.Proved, func(p events.PrivatePath) PrivatePath { return PrivatePath(p) }),
			Shared:   e.Shared, Traits: list(e.Traits), Seconds: seconds(e.Took),
		}
	case events.PhaseStarted:
		r.Phases = append(r.Phases, Phase{Title: e.Title})
	case events.StepEnded:
		r.addStep(e)
	case events.FaultApplied:
		r.Faults = append(r.Faults, Fault{e.Line, e.Text, e.Machines, seconds(e.At)})
	case events.Diagnostics:
		r.Diagnostics = append(r.Diagnostics, textsOf(e.Texts)...)
	case events.ModelUsed:
		r.Model = &Model{e.Requests, e.Side, e.Refused, each(e.Unmatched, requestOf), each(e.First, requestOf)}
	case events.Swept:
		r.Swept, r.Leftovers = true, each(e.Leftovers, func(l events.Leftover) Leftover { return Leftover(l) })
	case events.Evidence:
		r.Evidence = &Evidence{e.Class, each(e.Versions, func(v events.Version) Version { return Version(v) })}
	}
}

func (r *Result) addStep(e events.StepEnded) {
	step := Step{Line: e.Line, Text: e.Text, Machine: e.Machine, Outcome: outcomeOf(e.Outcome), At: seconds(e.At), Seconds: seconds(e.Took), Output: textsOf(e.Output)}
	phase := &r.Phases[len(r.Phases)-1]
	if screen := (Text{Name: "the screen", Body: e.Screen, Screen: true}); e.Screen != "" && !phase.endsWith(screen) {
		step.Output = append(step.Output, screen)
	}
	if f := e.Failure; f != nil {
		step.Failure = &Failure{f.Wanted, f.Saw, f.Error, f.Reason, textsOf(f.Evidence)}
		r.Line, r.Reason = e.Line, e.Text+": "+f.Summary()
	}
	phase.Steps = append(phase.Steps, step)
}

// endsWith reports whether that is the last that the phase has shown.
func (p *Phase) endsWith(text Text) bool {
	for i := len(p.Steps) - 1; i >= 0; i-- {
		if output := p.Steps[i].Output; len(output) > 0 {
			return output[len(output)-1] == text
		}
	}
	return false
}
