package schedule

import (
	"errors"
	"testing"

	"github.com/twomachine/twomachine/internal/scenario/execute"
)

func TestAScenarioGoesToADaemonThatCanRunIt(t *testing.T) {
	needy, plain, hopeless := &execute.Scenario{}, &execute.Scenario{}, &execute.Scenario{}
	noImage, lost := errors.New("no image"), errors.New("lost")
	poor, rich := &host{cannotRun: map[*execute.Scenario]error{needy: noImage, hopeless: noImage}}, &host{
		cannotRun: map[*execute.Scenario]error{hopeless: noImage},
	}
	q := newQueue([]*host{poor, rich}, []*execute.Scenario{needy, plain, hopeless}, 1)
	takes := func(h *host, want *execute.Scenario, cannotRun error) task {
		t.Helper()
		got, ok := q.take(t.Context(), h)
		if !ok || got.scenario != want || !errors.Is(got.cannotRun, cannotRun) {
			t.Fatalf("it took %+v, %v", got, ok)
		}
		q.finish()
		return got
	}
	takes(poor, plain, nil)
	takes(poor, hopeless, noImage)
	unfinished := takes(rich, needy, nil)
	q.markLost(rich, lost)
	q.requeue(unfinished)
	takes(poor, needy, noImage)
	if _, ok := q.take(t.Context(), rich); ok {
		t.Error("there is more")
	}
}
