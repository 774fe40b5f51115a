// Package finish ends a lab. twomachine run, twomachine up and go test all use it, so the stages always
// come in one order: check for out-of-memory kills, sweep, search for leaks, stop, close.
//
// Each caller chooses its stages, and decides what their findings mean.
package finish

import (
	"context"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/machines"
)

// leakSearchTimeout is long because the search reads every file that the lab has changed.
const leakSearchTimeout = 5 * time.Minute

// Options choose the stages. A stage runs only if its function is set, and passes its findings to that
// function. With the zero value, the lab is only closed.
type Options struct {
	// OutOfMemory is called only if the kernel has killed a process for lack of memory.
	OutOfMemory func(error)
	// Swept gets the processes that the sweep has ended.
	Swept func([]machines.Process, error)
	// SweepTimeout, if not zero, limits the two stages above.
	SweepTimeout time.Duration
	// Leaks gets all the lab's leaks. A lab in which a machine has died is not searched.
	Leaks func([]machines.Leak, error)
	// BeforeStop is the last chance to run a command in the lab.
	BeforeStop func()
	// Stopped gets the result of stopping the machines' own commands in an orderly way.
	Stopped func(error)
	// SkipStopIfDead leaves a lab in which a machine has died as it is. Stopped then gets the lab's error.
	SkipStopIfDead bool
}

// Lab runs the chosen stages, and closes the lab even if ctx has ended. It returns the error of closing.
func Lab(ctx context.Context, lab *machines.Lab, opts Options) error {
	sweep(ctx, lab, opts)
	if opts.Leaks != nil && lab.Err() == nil {
		tooSlow := fmt.Errorf("it took more than %v; have the scenario remove its largest files", leakSearchTimeout)
		searchCtx, cancel := context.WithTimeoutCause(ctx, leakSearchTimeout, tooSlow)
		opts.Leaks(lab.FindLeaks(searchCtx))
		cancel()
	}
	if opts.BeforeStop != nil {
		opts.BeforeStop()
	}
	switch {
	case opts.Stopped == nil:
	case opts.SkipStopIfDead && lab.Err() != nil:
		opts.Stopped(lab.Err())
	default:
		opts.Stopped(lab.Stop(ctx))
	}
	return lab.Close()
}

func sweep(ctx context.Context, lab *machines.Lab, opts Options) {
	if opts.SweepTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, opts.SweepTimeout, fmt.Errorf("no answer within %v", opts.SweepTimeout))
		defer cancel()
	}
	if opts.OutOfMemory != nil {
		if err := lab.OutOfMemory(ctx); err != nil {
			opts.OutOfMemory(err)
		}
	}
	if opts.Swept != nil {
		opts.Swept(lab.Sweep(ctx))
	}
}
