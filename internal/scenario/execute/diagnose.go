package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/machines"
)

// snapshotTimeout is the longest that a step lives on after it has timed out.
const snapshotTimeout = 2 * time.Second

// Diagnostics gathers what may explain a failure, and remembers what the transcript has shown already.
type Diagnostics struct {
	run *Run
	// atTimeout lists each machine's processes, if the last step timed out.
	atTimeout []string
	// shown has the names of the texts, and the warnings, that have been shown.
	shown map[string]bool
}

// MarkShown records that the text with this name is in the transcript.
func (d *Diagnostics) MarkShown(name string) { d.shown[name] = true }

// WasShown reports whether the text with this name is in the transcript.
func (d *Diagnostics) WasShown(name string) bool { return d.shown[name] }

// emitLabWarnings emits each warning of the lab once.
func (d *Diagnostics) emitLabWarnings() {
	for _, w := range d.run.Lab.Warnings() {
		if text := w.String(); !d.shown[text] {
			d.shown[text] = true
			d.run.Out.Emit(events.Warning{Text: text})
		}
	}
}

// listProcesses returns a text for each machine: its processes, or why they are not known.
func (d *Diagnostics) listProcesses(ctx context.Context) []string {
	all := d.run.Lab.Machines()
	lists := make([]string, len(all))
	var wg sync.WaitGroup
	for i, m := range all {
		wg.Go(func() {
			processes, err := m.Processes(ctx)
			lists[i] = DescribeProcesses(processes)
			if err != nil {
				lists[i] = "not known: " + err.Error() + "\n"
			}
		})
	}
	wg.Wait()
	return lists
}

// snapshotOnTimeout returns a context that ends just after ctx. If ctx times out, the processes are listed in
// between, before the step's own are killed. The caller must call done.
func (d *Diagnostics) snapshotOnTimeout(ctx context.Context) (_ context.Context, done func() (timedOut bool)) {
	extended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var lists []string
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			listing, end := context.WithTimeout(extended, snapshotTimeout)
			lists = d.listProcesses(listing)
			end()
		}
		cancel(context.Cause(ctx))
	})
	return extended, func() bool {
		if stop() {
			cancel(nil)
		}
		<-extended.Done()
		d.atTimeout = lists
		return lists != nil
	}
}

// emit emits what the Diagnose hooks gather.
func (d *Diagnostics) emit(ctx context.Context) {
	var texts []events.Text
	for _, hook := range d.run.verbs.Diagnose {
		texts = append(texts, hook(ctx)...)
	}
	d.run.Out.Emit(events.Diagnostics{Texts: texts})
}

// Machines is a Diagnose hook. It emits each machine's whole log and processes for the reports, and
// returns the parts of them that belong in the transcript.
func (d *Diagnostics) Machines(ctx context.Context) (texts []events.Text) {
	lab, out := d.run.Lab, &d.run.Out
	lists := d.atTimeout
	if lists == nil {
		lists = d.listProcesses(ctx)
	}
	for i, m := range lab.Machines() {
		log, _ := m.Logs(ctx) // the list of processes says why there is no log
		log = out.Mask(log)   // before the log is cut, since a cut could split a secret
		out.Emit(events.MachineLeft{Machine: m.Name(), Log: log, Processes: lists[i]})
		if lab.Err() == nil {
			texts = append(texts, out.Excerpt("the end of the log of "+m.Name(), spool.String(tail.Lines(log, 10))))
		}
		if d.atTimeout != nil && !d.shown["processes on "+m.Name()] {
			texts = append(texts, out.Excerpt("processes on "+m.Name()+" when time ran out", spool.String(lists[i])))
		}
	}
	return texts
}

// DescribeProcesses lists processes, one on each line.
func DescribeProcesses(processes []machines.Process) string {
	var b strings.Builder
	for _, proc := range processes {
		fmt.Fprintf(&b, "%s (pid %d, user %s)", commandLine(proc), proc.PID, proc.User)
		if proc.Step != "" {
			b.WriteString(", from " + proc.Step)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func commandLine(proc machines.Process) string {
	if len(proc.Args) == 0 {
		return proc.Names[0]
	}
	return shell.Join(withoutPrelude(proc.Args))
}
