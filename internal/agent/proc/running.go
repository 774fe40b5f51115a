//go:build linux

package proc

import (
	"context"
	"slices"
	"time"
)

// startTicks is how much processor time, in hundredths of a second, is sure to
// take a shell past the start of its program. Time on the clock would not do,
// since on a busy host a process may get none of it.
const startTicks = 4

// AwaitRunning returns when child has ended, or when the processes of its session
// have all been seen asleep twice in a row or have computed for a while, or when ctx ends.
func AwaitRunning(ctx context.Context, child *Child) {
	for asleep := 0; asleep < 2; {
		select {
		case <-child.Done:
			return
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		session := Where(func(p Info) bool { return p.Session == child.PID })(Scan())
		var ticks int
		for _, p := range session {
			ticks += p.ticks
		}
		switch {
		case ticks >= startTicks:
			return
		case len(session) == 0 || slices.ContainsFunc(session, Info.busy):
			asleep = 0
		default:
			asleep++
		}
	}
}
