package scenarios

import (
	"context"
	"fmt"

	"github.com/twomachine/twomachine/internal/report/events"
)

// afterSteps looks at the lab as the steps have left it.
func (p *play) afterSteps(interrupt context.Context, end ending) {
	ctx, cancel := withWrapUpLimit(context.WithoutCancel(interrupt))
	defer cancel()
	if unknown := p.salvageSecrets(ctx); unknown != "" {
		p.withholdFor(unknown)
	}
	p.stopHolding()
	for _, w := range p.warnings.Sorted() {
		p.emit(events.Warning{Text: w.String()})
	}
	p.reportFaults()
	if end.outcome != events.Failed || interrupt.Err() != nil {
		return
	}
	defer context.AfterFunc(interrupt, cancel)()
	p.salvage(ctx)
	p.diagnose(ctx)
	if p.debug != nil && end.atStep != "" {
		p.debug(interrupt, p.stop())
	}
}

func (p *play) wrapUp(interrupt context.Context, end ending, known *versions) ending {
	ctx, cancel := withWrapUpLimit(interrupt)
	defer cancel()
	p.reportModel(ctx)
	if starved := p.lab.OutOfMemory(ctx); starved != nil && end.outcome == events.Failed {
		end = end.and(starved)
	} else if starved != nil {
		p.emit(events.Warning{Text: starved.Error()})
	}
	err := p.sweep(ctx)
	if p.lab.Err() == nil {
		leaks := p.searchForLeaks(interrupt)
		if leaks != nil && end.outcome != events.Failed {
			ctx, cancel := withWrapUpLimit(interrupt) // the search may have outlasted the first limit
			p.diagnose(ctx)
			cancel()
		}
		end = end.and(leaks)
	}
	p.passOnWarnings()
	if end.outcome == events.Passed || end.outcome == events.Failed {
		p.found = new(p.evidence(interrupt, known))
	}
	if p.lab.Err() == nil {
		return end.and(err).and(p.lab.Stop(interrupt))
	}
	return end.and(p.lab.Err())
}

func withWrapUpLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, wrapUpLimit, timeoutError(fmt.Sprintf("no answer within %v", wrapUpLimit)))
}
