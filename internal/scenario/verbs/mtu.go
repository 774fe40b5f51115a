package verbs

import (
	"context"
	"errors"
	"slices"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/execute"
	"github.com/twomachine/twomachine/internal/scenario/fault"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
	"github.com/twomachine/twomachine/machines"
)

// An appliedMTU is an mtu fault, and how many oversized packets its link had lost before it.
type appliedMTU struct {
	step       *syntax.Step
	link       *machines.Link
	lostBefore int64
}

var errNothingOversized = errors.New("it lost nothing, since no packet was larger; lower the mtu, or add a step that sends more at once")

// countingLosses wraps an mtu fault, so that checkMTUs can tell whether it lost a packet.
func (f *faultLog) countingLosses(st *syntax.Step, apply fault.Fault) fault.Fault {
	return func(ctx context.Context, t fault.Target) error {
		lost, err := t.Link.Oversized(ctx)
		if err != nil {
			return err
		}
		f.mu.Lock()
		f.mtus = append(f.mtus, appliedMTU{st, t.Link, lost})
		f.mu.Unlock()
		return apply(ctx, t)
	}
}

// checkMTUs fails the first mtu step that lost no packet, since the scenario would have run the same without that step.
func (f *faultLog) checkMTUs(ctx context.Context) execute.Verdict {
	f.mu.Lock()
	mtus := slices.Clone(f.mtus)
	f.mu.Unlock()
	for i, m := range mtus {
		lost, err := m.link.Oversized(ctx)
		later := mtus[i+1:]
		if next := slices.IndexFunc(later, func(other appliedMTU) bool { return other.link == m.link }); next >= 0 {
			lost = later[next].lostBefore
		}
		if err == nil && lost == m.lostBefore {
			err = errNothingOversized
		}
		if err != nil {
			return f.run.Blame(m.step, "a fault that had no effect", events.StepEnded{
				Outcome: execute.VerdictFor(err).Outcome, Failure: &events.Failure{Error: err.Error()},
			})
		}
	}
	return execute.Pass
}
