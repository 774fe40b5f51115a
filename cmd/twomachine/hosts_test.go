package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// waiting is a scenario that ends when the test lets it.
const waiting = "surface$ touch /tmp/waiting; until test -e /tmp/go; do sleep 0.01; done\n" + oneMachine

// inLabOf runs a line in the one machine that the run has on a daemon, once that is waiting.
func inLabOf(t *testing.T, run *background, host, line string) {
	t.Helper()
	client, err := connect(t.Context(), host)
	must(t, err)
	defer client.Close()
	labtest.Await(t, "a scenario to wait on "+host, func() bool {
		for _, o := range labtest.OwnedBy(t, client, run.Process.Pid) {
			if o.Running && o.Labels[docker.MachineLabel] == "surface" {
				stream, err := client.Exec(t.Context(), o.Name,
					[]string{"sh", "-c", "test -e /tmp/waiting && test ! -e /tmp/go && " + line + " && echo done"}, os.Stderr)
				if err == nil {
					defer stream.Close()
					said, _ := bufio.NewReader(stream).ReadString('\n')
					return said == "done\n" // the daemon puts its own errors there too
				}
			}
		}
		return false
	})
}

func TestADaemonThatDiesFailsNoScenario(t *testing.T) {
	t.Parallel()
	labtest.Client(t)
	for name, end := range map[string]func(*labtest.Daemon){
		"killed": (*labtest.Daemon).Kill, "stopped": (*labtest.Daemon).Stop, "hung": (*labtest.Daemon).Hang,
	} {
		if name != "killed" && !labtest.Nightly {
			continue
		}
		t.Run(name, func(t *testing.T) {
			overTCP, overSSH := labtest.OwnDaemon(t), labtest.OwnDaemon(t)
			sshURL, env := overSSH.SSH()
			tcpURL := overTCP.TCP()
			dying, dyingURL, living, livingURL := overTCP, tcpURL, overSSH, sshURL
			if name == "stopped" {
				dying, dyingURL, living, livingURL = living, livingURL, dying, dyingURL
			}
			dir := folder(t, "a.txtar", waiting, "b.txtar", waiting)
			run := begin(t, dir, append(env, "run", "--docker-host", tcpURL, "--docker-host", sshURL, "--report", "out")...)
			inLabOf(t, run, dying.Unix(), "true")
			inLabOf(t, run, living.Unix(), "touch /tmp/go")
			end(dying)
			inLabOf(t, run, living.Unix(), "touch /tmp/go")
			run.end(t, 0)
			contains(t, run.seen, "warning: the Docker daemon at "+dyingURL+" was lost", "2 passed in")
			if r := readReport(t, dir, "out"); r.Representative(0).Daemon != livingURL || r.Representative(1).Daemon != livingURL ||
				strings.Contains(run.seen, "FAIL") {
				t.Errorf("%+v\n%s", r.Summary, run.seen)
			}
		})
	}
}

func TestWhenTheOnlyDaemonDiesNothingCouldRun(t *testing.T) {
	t.Parallel()
	labtest.Client(t)
	d := labtest.OwnDaemon(t)
	dir := folder(t, "a.txtar", waiting, "b.txtar", waiting)
	run := begin(t, dir, "run", "--docker-host", d.TCP(), "--report", "out")
	inLabOf(t, run, d.Unix(), "true")
	d.Kill()
	run.end(t, 3)
	if r := readReport(t, filepath.Join(dir, "out")); r.Counts != (record.Counts{Unavailable: 2}) || strings.Contains(run.seen, "FAIL") {
		t.Errorf("%v\n%s", r.Counts, run.seen)
	}
	contains(t, run.seen, "was lost")
}
