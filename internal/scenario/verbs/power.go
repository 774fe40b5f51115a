package scenarios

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

// parsePower makes the parser of a verb that takes a machine to a state from
// one of some others.
func parsePower(act func(*machines.Machine, context.Context) error, to state, from ...state) func(*args) action {
	return func(a *args) action {
		name, at, ok := a.name("machine")
		if ok && a.knowsMachine(at, name) {
			if now := a.scope.states[name]; !slices.Contains(from, now) && !a.isTrial {
				fix := "remove the step"
				if now != to {
					fix = "thaw follows freeze, and boot follows crash"
				}
				a.report(a.at, fix, "cannot %s %s, which %s at this step", a.verb.name, name, []string{"is running", "is frozen", "has crashed"}[now])
			}
			a.scope.states[name] = to
		}
		return do(func(ctx context.Context, p *play) error {
			err := act(p.lab.Machine(name), ctx)
			if err == nil {
				p.noteFault(p.step, name)
			}
			return err
		})
	}
}
