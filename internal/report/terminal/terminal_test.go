package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
)

const ms = time.Millisecond

// wantTranscript checks all that is printed. want begins with a newline, to read well.
func wantTranscript(t *testing.T, verbose bool, want string, stream ...events.Event) {
	t.Helper()
	var out strings.Builder
	sink := New(&out, Options{Verbose: verbose})
	for _, event := range stream {
		sink(event)
	}
	if got := "\n" + out.String(); got != want {
		t.Errorf("got:%s\nwant:%s", got, want)
	}
}

func stdout(body string) []events.Text {
	return []events.Text{{Name: "stdout", Body: body}, {Name: "stderr"}}
}

var passing = []events.Event{
	events.Progress{Text: "building ./cmd/app"},
	events.Warning{Text: "compose.yaml:4:5: restart is ignored"},
	events.ScenarioStarted{File: "a.txtar", Title: "it is sent"},
	events.LabReady{
		Machines: []events.Machine{{Name: "surface"}, {Name: "engine"}},
		Proved:   []events.PrivatePath{{Machine: "engine", Path: "/opt/home"}}, Took: 800 * ms,
	},
	events.PhaseStarted{},
	events.StepEnded{Line: 2, Text: "timeout 5s"},
	events.PhaseStarted{Title: "When it is sent"},
	events.StepEnded{Line: 4, Text: "surface$ send", Output: stdout("one\ntwo\n"), Took: 30 * ms},
	events.StepEnded{Line: 5, Text: "stdout two", Took: 2 * ms},
	events.ArtifactKept{From: "engine:log", Path: "out/log"},
	events.ModelUsed{Requests: 2},
	events.Swept{},
	events.ScenarioEnded{Outcome: events.Passed, Took: 1240 * ms},
	events.RunEnded{Took: 2 * time.Second},
}

func TestPassedPhasesFold(t *testing.T) {
	wantTranscript(t, false, `
twomachine: building ./cmd/app
warning: compose.yaml:4:5: restart is ignored
a.txtar: it is sent
  lab    surface, engine; proved 1 private path (800ms)
  ok     1 step (0ms)
  ok     When it is sent (32ms)
  kept   engine:log as out/log
  model  2 requests
  sweep  nothing left
PASS a.txtar (1.2s)

1 passed in 2s
`, passing...)
}

func TestVerboseShowsTheProofAndEveryStep(t *testing.T) {
	wantTranscript(t, true, `
a.txtar: it is sent
  lab    surface, engine; proved 1 private path (800ms)
         /opt/home is on engine alone
  ok     1 step (0ms)
         timeout 5s
  ok     When it is sent (32ms)
         surface$ send
           stdout:
           | one
           | two
         stdout two
  kept   engine:log as out/log
`, passing[2:10]...)
}

func TestAFailedPhaseIsPrintedWhole(t *testing.T) {
	wantTranscript(t, false, `
b.txtar
  lab    surface; same layout, so no proof (0ms)
  ok     Given a file (0ms)
  FAIL   Then it arrives (0ms)
         engine$ ls
           stdout:
           | other
         stdout notes
  b.txtar:7: stdout notes
    wanted: "notes"
    saw:    no match
            in 6 bytes
    stdout:
    | other
         log of db:
         | ready
  model  3 requests
         nothing matched request 2 of 3 (512 bytes)
FAIL b.txtar (0ms)

c.txtar
  the lab did not start:
  db exited 1
FAIL c.txtar (0ms)

failed: b.txtar:7
failed: c.txtar
2 failed in 0ms
`,
		events.ScenarioStarted{File: "b.txtar"},
		events.LabReady{Machines: []events.Machine{{Name: "surface"}}, Shared: true},
		events.PhaseStarted{Title: "Given a file"},
		events.StepEnded{Line: 3, Text: "surface$ cat notes", Output: stdout("folded away")},
		events.PhaseStarted{Title: "Then it arrives"},
		events.StepEnded{Line: 6, Text: "engine$ ls", Output: stdout("other\n")},
		events.StepEnded{Line: 7, Text: "stdout notes", Outcome: events.Failed,
			Failure: &events.Failure{Wanted: `"notes"`, Saw: "no match\nin 6 bytes", Evidence: stdout("other\n")}},
		events.Diagnostics{Texts: []events.Text{{Name: "log of db", Body: "ready\n"}}},
		events.ModelUsed{Requests: 3, Unmatched: []events.Request{{Number: 2, Size: 512}}},
		events.ScenarioEnded{Outcome: events.Failed},
		events.ScenarioStarted{File: "c.txtar"},
		events.ScenarioEnded{Outcome: events.Failed, Reason: "the lab did not start:\ndb exited 1"},
		events.RunEnded{})
}

func TestSkipsAndInterruptionsAreCountedApart(t *testing.T) {
	wantTranscript(t, false, `
a.txtar
  SKIP   1 step (0ms)
  a.txtar:1: skip not yet
    reason: not yet
SKIP a.txtar (0ms)

b.txtar
  could not run here: no daemon
    fix: start Docker
SKIP b.txtar (0ms)

c.txtar
  STOP   1 step (0ms)
         engine$ serve
  c.txtar:2: engine$ serve
    error:  interrupted
STOP c.txtar (0ms)

1 skipped, 1 skipped (could not run here), 1 interrupted, 4 not run in 0ms
`,
		events.ScenarioStarted{File: "a.txtar"},
		events.StepEnded{Line: 1, Text: "skip not yet", Outcome: events.Skipped, Failure: &events.Failure{Reason: "not yet"}},
		events.ScenarioEnded{Outcome: events.Skipped},
		events.ScenarioStarted{File: "b.txtar"},
		events.ScenarioEnded{Outcome: events.Unavailable, Reason: "no daemon\n  fix: start Docker"},
		events.ScenarioStarted{File: "c.txtar"},
		events.StepEnded{Line: 2, Text: "engine$ serve", Outcome: events.Interrupted, Failure: &events.Failure{Error: "interrupted"}},
		events.ScenarioEnded{Outcome: events.Interrupted},
		events.RunEnded{NotRun: 4})
	wantTranscript(t, false, "\nno scenarios in 0ms\n", events.RunEnded{})
}

func TestLeftoversAreTracedToTheirSteps(t *testing.T) {
	wantTranscript(t, false, `
  sweep  3 leftovers, now ended
         engine: app serve (pid 41, user engine-user)
           through SSH, from line 4
         engine: cron (pid 7, user root)
           its step is not known
         surface: job chat
           from line 9
`, events.Swept{Leftovers: []events.Leftover{
		{Machine: "engine", User: "engine-user", PID: 41, Command: "app serve", Step: "line 4", ViaSSH: true},
		{Machine: "engine", User: "root", PID: 7, Command: "cron"},
		{Machine: "surface", Command: "job chat", Step: "line 9"},
	}})
}

func TestUsersTextCannotDriveTheTerminalOrPassForAVerdict(t *testing.T) {
	const styled, forged = "%d\x1b[2J", "\rx\r\nPASS a.txtar"
	wantTranscript(t, false, `
twomachine: %d\x1b[2J
%d\x1b[2J: %d\x1b[2J
  FAIL   %d\x1b[2J (0ms)
         %d\x1b[2J
           stdout:
           | \x0dx
           | PASS a.txtar
  %d\x1b[2J:1: %d\x1b[2J
    saw:    \x0dx
            PASS a.txtar
  sweep  1 leftover, now ended
         engine: \x0dx
           PASS a.txtar
           from %d\x1b[2J
  \x0dx
  PASS a.txtar
FAIL %d\x1b[2J (0ms)

failed: %d\x1b[2J:1
1 failed in 0ms
`,
		events.Progress{Text: styled},
		events.ScenarioStarted{File: styled, Title: styled},
		events.PhaseStarted{Title: styled},
		events.StepEnded{Line: 1, Text: styled, Output: stdout(forged), Outcome: events.Failed, Failure: &events.Failure{Saw: forged}},
		events.Swept{Leftovers: []events.Leftover{{Machine: "engine", Command: forged, Step: styled}}},
		events.ScenarioEnded{Outcome: events.Failed, Reason: forged},
		events.RunEnded{})
}
