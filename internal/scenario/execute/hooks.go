package execute

import (
	"context"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
)

// A Scenario is a checked file, together with the code that its steps run. It can be run any number of times.
type Scenario struct {
	syntax.Scenario
	// SkipReason, if set, says why the scenario is skipped without starting a lab.
	SkipReason string
	// Bind creates the verbs' state for one run. The run has no lab yet.
	Bind func(*Run) Verbs
}

// Verbs is all that the executor knows about the verbs: how to try a step, and the hooks to call around
// the steps. The fields are in the order in which a run uses them. The hooks of a list are called in order.
type Verbs struct {
	// Setup runs as the last part of starting the lab. An error ends the run.
	Setup []func(context.Context) error
	// BeforeSteps runs once the lab has been announced.
	BeforeSteps []func()
	// Try tries a step once. The executor applies the prefixes and the timeout.
	Try func(context.Context, *syntax.Step) (Observation, error)
	// StepPassed runs after the event of each step that passes.
	StepPassed []func(*syntax.Step)
	// FinalChecks run if all the steps have passed. The first verdict that is not a pass counts.
	FinalChecks []func(context.Context) Verdict
	// AfterSteps runs however the steps ended, before any output that was held back is sent.
	AfterSteps []func(context.Context)
	// OnFailure runs if the steps have failed, before Diagnose.
	OnFailure []func(context.Context)
	// Diagnose gathers text that may explain a failure.
	Diagnose []func(context.Context) []events.Text
	// BeforeSweep runs while all that the steps started is still alive.
	BeforeSweep []func(context.Context)
	// Leftovers lists what the steps left that the sweep cannot see.
	Leftovers []func() []events.Leftover
	// Cleanup runs once the lab is closed. An error fails the scenario.
	Cleanup []func() error
}
