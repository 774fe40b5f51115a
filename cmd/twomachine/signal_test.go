package main

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestOnlySignalsWithinASecondCountAsOne(t *testing.T) {
	for _, first := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for _, next := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
			synctest.Test(t, func(t *testing.T) { // in which time is simulated
				signals, interruptions, exited := make(chan os.Signal, 4), 0, false
				go func() {
					awaitSecondSignal(signals, func() { interruptions++ })
					exited = true
				}()
				send := func(after time.Duration, s os.Signal, wantExit bool) {
					t.Helper()
					time.Sleep(after)
					signals <- s
					synctest.Wait()
					if exited != wantExit || interruptions != 1 {
						t.Errorf("%v, then %v: exited is %v, after %d interruptions", first, s, exited, interruptions)
					}
				}
				send(time.Minute, first, false)
				send(0, next, false)
				send(900*time.Millisecond, next, false)
				send(200*time.Millisecond, syscall.SIGHUP, false)
				send(0, next, true)
			})
		}
	}
}

func TestTwoSignalsAtOnceLeaveAReport(t *testing.T) {
	labtest.Client(t)
	dir := folder(t, "a.txtar", "surface$ sleep 300\n"+oneMachine)
	run := begin(t, dir, "run", "--report", "out")
	run.until(t, "  lab ")
	// They differ, since the kernel may merge two of a kind.
	must(t, run.Process.Signal(syscall.SIGTERM))
	must(t, run.Process.Signal(syscall.SIGINT))
	run.end(t, 130)
	nothingLeft(t, run.Cmd)
	report, err := os.ReadFile(dir + "/out/report.json")
	must(t, err)
	contains(t, string(report), `"interrupted"`)
}
