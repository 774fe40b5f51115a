package scenarios

import (
	"github.com/twomachine/twomachine/internal/report/events"
)

// An Outcome is how a scenario ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = Outcome(events.Passed)
	Failed Outcome = Outcome(events.Failed)
	// Skipped is by a skip step.
	Skipped Outcome = Outcome(events.Skipped)
	// Unavailable is for want of a daemon, an image, a program or what a require
	// step asks for.
	Unavailable Outcome = Outcome(events.Unavailable)
	Interrupted Outcome = Outcome(events.Interrupted)
)

// A Result is how one scenario came out.
type Result struct {
	Scenario *Scenario
	// Round counts from 1 up to Repeat.
	Round   int
	Outcome Outcome
	// Reason says why, unless it passed.
	Reason string
	// Line is that of the step at which it stopped early, if a step decided that.
	Line int
	// Evidence and Versions are empty unless it passed or failed in a lab.
	// Versions has each of its programs, then the daemon and twomachine.
	Evidence Class
	Versions []Version
}
