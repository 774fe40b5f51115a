package verbs

import (
	"context"
	"slices"

	"github.com/twomachine/twomachine/machines"
)

// A state is how the steps so far have left a machine.
type state int

const (
	running state = iota
	frozen
	crashed
)

// parsePower makes the parser of a verb that moves a machine to the state to, from one of the states in from.
func parsePower(act func(*machines.Machine, context.Context) error, to state, from ...state) func(*args) action {
	return func(a *args) action {
		name, at, ok := a.Literal("machine")
		if ok && a.CheckMachine(at, name) {
			if now := a.program.states[name]; !slices.Contains(from, now) && !a.IsProbe {
				fix := "remove the step"
				if now != to {
					fix = "thaw follows freeze, and boot follows crash"
				}
				a.Report(a.At, fix, "cannot %s %s, which %s at this step", a.Step.Verb.Name, name,
					[]string{"is running", "is frozen", "has crashed"}[now])
			}
			a.program.states[name] = to
		}
		return do(func(ctx context.Context, r *run) error {
			err := act(r.Lab.Machine(name), ctx)
			if err == nil {
				r.faults.record(r.Step, name)
			}
			return err
		})
	}
}
