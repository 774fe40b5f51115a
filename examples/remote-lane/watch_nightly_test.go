//go:build nightly

package remotelane_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/twomachine/twomachine/scenarios/scenariotest"
	"github.com/twomachine/twomachine/topology"
)

func TestNightlyWatchingCatchesEveryPathBug(t *testing.T) {
	seed(t, slices.Sorted(maps.Keys(watchedBugs)))
	daemon := watchingDaemon(t)
	for _, bug := range bugs {
		if bug.coincidence == (catch{}) {
			continue
		}
		t.Run(bug.name, func(t *testing.T) {
			labRun{file: hidden, lane: seededLane(bug.name)}.run(t, daemon, watchedBugs[bug.name])
			labRun{file: hidden, lane: seededLane(bug.name), layout: topology.Same}.run(t, daemon, catch{})
		})
	}
}

func TestNightlyWatchingFindsNothingInTheCorrectLane(t *testing.T) {
	labRun{file: hidden, lane: ordinaryLane}.run(t, watchingDaemon(t), catch{})
	scenariotest.Run(t, ".", scenariotest.Options{WatchPaths: true})
}
