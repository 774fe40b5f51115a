package remotelane_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

// hidden is a scenario that watches paths, and whose steps all pass whatever
// path bug lane has.
const hidden = "testdata/hidden.scenario"

// watchedBugs says where the watch catches each path bug.
var watchedBugs = map[string]catch{
	"workspace-checked-on-surface": {
		`? surface$ lane chat --host "engine:$engine_workspace" --once PROBE-PWD`, "on /srv/engine-work/project, which is private to engine",
	},
	"tilde-expanded-on-surface": {
		"? surface$ lane chat --host 'engine:~' --once PROBE-PWD", "on /opt/surface-home, which is private to surface",
	},
	"attachment-sent-as-path": {
		`? surface$ lane chat --host engine --once "PROBE-READ $told"`, "on /srv/surface-work/project/notes.txt, which is private to surface",
	},
	"journal-kept-on-surface": {
		`? surface$ lane chat --host engine --session "$engine_home/talk.jsonl" --once PROBE-ECHO`,
		"on /opt/engine-home, which is private to engine",
	},
}

func watchingDaemon(t *testing.T) *machines.Daemon {
	t.Helper()
	labtest.Client(t)
	daemon, err := machines.Connect(t.Context(), machines.Options{})
	labtest.Must(t, err)
	t.Cleanup(func() { labtest.Must(t, daemon.Close()) })
	return daemon
}

func TestWatchingCatchesAHiddenBug(t *testing.T) {
	const bug = "tilde-expanded-on-surface"
	seed(t, []string{bug})
	labRun{file: hidden, lane: seededLane(bug)}.run(t, watchingDaemon(t), watchedBugs[bug])
}

func TestWatchingAllowsWhatIsMeant(t *testing.T) {
	labtest.Client(t)
	scenariotest.Run(t, "path-law.txtar", scenariotest.Options{WatchPaths: true})
}
