package scenarios

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/machines"
)

// snapshotLimit is how much longer a step that has timed out lives, at most.
const snapshotLimit = 2 * time.Second

// listProcesses gives each machine's, or why it could not be asked.
func (p *play) listProcesses(ctx context.Context) []string {
	all := p.lab.Machines()
	lists := make([]string, len(all))
	var wg sync.WaitGroup
	for i, m := range all {
		wg.Go(func() {
			processes, err := m.Processes(ctx)
			if lists[i] = describeProcesses(processes); err != nil {
				lists[i] = "not known: " + err.Error() + "\n"
			}
		})
	}
	wg.Wait()
	return lists
}

// outlasting returns a context that ends just after ctx. If that has timed out,
// the processes are listed in between, before the step's are killed. done must
// be called, and returns that list or nil.
func (p *play) outlasting(ctx context.Context) (_ context.Context, done func() []string) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var lists []string
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			brief, end := context.WithTimeout(later, snapshotLimit)
			lists = p.listProcesses(brief)
			end()
		}
		cancel(context.Cause(ctx))
	})
	return later, func() []string {
		if stop() {
			cancel(nil)
		}
		<-later.Done()
		return lists
	}
}

// salvage gives the steps that will not run their chance to keep an artifact.
func (p *play) salvage(ctx context.Context) {
	for i := range p.scenario.steps {
		if st := &p.scenario.steps[i]; st.line > p.reached && st.salvage != nil {
			st.salvage(ctx, p)
		}
	}
}

// diagnose shows what may explain a failure: what jobs and services printed.
func (p *play) diagnose(ctx context.Context) {
	texts := []events.Text{p.describeTriggers()}
	for _, j := range p.started {
		if evidence := j.evidence(p); !j.awaited && !p.shown[evidence[0].Name] {
			texts = append(texts, evidence...)
		}
	}
	lists := p.atTimeout
	if lists == nil {
		lists = p.listProcesses(ctx)
	}
	for i, m := range p.lab.Machines() {
		log := p.log(ctx, m)
		p.emit(events.MachineLeft{Machine: m.Name(), Log: log, Processes: lists[i]})
		if p.lab.Err() == nil {
			texts = append(texts, p.excerpt("the end of the log of "+m.Name(), spool.String(tail.Lines(log, 10))))
		}
		if p.atTimeout != nil && !p.shown["processes on "+m.Name()] {
			texts = append(texts, p.excerpt("processes on "+m.Name()+" when time ran out", spool.String(lists[i])))
		}
	}
	if stray, _ := p.strayLookups(ctx); !p.shown[p.lookupText(nil).Name] { // the failure stands without them
		texts = append(texts, p.lookupText(stray))
	}
	p.emit(events.Diagnostics{Texts: texts})
}

// log is masked before it is cut.
func (p *play) log(ctx context.Context, m *machines.Machine) string {
	log, _ := m.Logs(ctx) // the list of processes says why there is none
	return p.mask(log)
}
