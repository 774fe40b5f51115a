package scenarios

import (
	"errors"
	"testing"
)

func TestAScenarioGoesToADaemonThatCanRunIt(t *testing.T) {
	needy, plain, hopeless := &Scenario{}, &Scenario{}, &Scenario{}
	noImage, lost := errors.New("no image"), errors.New("lost")
	poor, rich := &host{obstacles: map[*Scenario]error{needy: noImage, hopeless: noImage}}, &host{obstacles: map[*Scenario]error{hopeless: noImage}}
	q := newQueue([]*host{poor, rich}, []*Scenario{needy, plain, hopeless}, 1)
	takes := func(h *host, want *Scenario, obstacle error) task {
		t.Helper()
		got, ok := q.take(t.Context(), h)
		if !ok || got.scenario != want || !errors.Is(got.obstacle, obstacle) {
			t.Fatalf("it took %+v, %v", got, ok)
		}
		q.finish()
		return got
	}
	takes(poor, plain, nil)
	takes(poor, hopeless, noImage)
	unfinished := takes(rich, needy, nil)
	q.lose(rich, lost)
	q.giveBack(unfinished)
	takes(poor, needy, noImage)
	if _, ok := q.take(t.Context(), rich); ok {
		t.Error("there is more")
	}
}
