package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

// endless has every kind of object, one of them behind a profile.
const endless = `Given a lab that is up
  surface$ ssh engine 'sleep 300 >/dev/null 2>&1 &'
When it waits
  surface$ sleep 300
-- compose.yaml --
services:
  surface: {volumes: [/anonymous, "named:/named"]}
  engine: {}
  model: {profiles: [extra]}
volumes: {named: {}}
`

// moments are points in a run, known by what the daemon then holds.
var moments = map[string]func(objects []docker.Object) bool{
	"with a network": func(objects []docker.Object) bool { return len(objects) > 0 },
	"with a container made": func(objects []docker.Object) bool {
		return slices.ContainsFunc(objects, func(o docker.Object) bool { return o.Kind == docker.KindContainer })
	},
	"with a container running": func(objects []docker.Object) bool {
		return slices.ContainsFunc(objects, func(o docker.Object) bool { return o.Running })
	},
	"in a step": nil,
}

// runUntil starts the endless scenario, with a temporary folder of its own.
func runUntil(t *testing.T, client *docker.Client, reached func([]docker.Object) bool) (run *background, temp string) {
	dir, temp := folder(t, "a.txtar", endless, "b.txtar", endless), t.TempDir()
	run = begin(t, dir, "TMPDIR="+temp, "run", "--profile", "extra")
	if reached == nil {
		run.until(t, "ok     Given a lab")
	} else {
		run.until(t, "a.txtar")
		labtest.Await(t, "the moment", func() bool { return reached(labtest.OwnedBy(t, client, run.Process.Pid)) })
	}
	must(t, os.RemoveAll(dir)) // clean-up must not need the files
	return run, temp
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

func TestCleanUp(t *testing.T) {
	client := labtest.Client(t)
	neighbour := scenariotest.Lab(t)
	bystander := docker.Object{Kind: docker.KindVolume, Name: fmt.Sprintf("twomachine-bystander-%d", os.Getpid())}
	_, err := client.CreateVolume(t.Context(), docker.VolumeSpec{Name: bystander.Name})
	must(t, err)
	t.Cleanup(func() { must(t, client.Remove(context.WithoutCancel(t.Context()), bystander)) })

	for name, reached := range moments {
		if !labtest.Nightly && name != "with a container made" && name != "in a step" {
			continue
		}
		t.Run("Ctrl-C "+name, func(t *testing.T) {
			run, temp := runUntil(t, client, reached)
			must(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
			run.end(t, 130)
			contains(t, run.seen, "STOP a.txtar", "1 interrupted, 1 not run")
			nothingLeft(t, run.Cmd)
			if !isEmpty(temp) {
				t.Error("temporary files are left")
			}
		})
		t.Run("SIGKILL "+name, func(t *testing.T) {
			run, temp := runUntil(t, client, reached)
			must(t, syscall.Kill(-run.Process.Pid, syscall.SIGKILL))
			// Any other run's start would prune the lab, but only the watcher knows of this folder.
			labtest.Await(t, "the lab to be removed", func() bool { return len(labtest.OwnedBy(t, client, run.Process.Pid)) == 0 && isEmpty(temp) })
		})
	}
	t.Run("SIGKILL in restored machines", func(t *testing.T) {
		_, compose, _ := strings.Cut(endless, "-- compose.yaml --")
		first := "engine# touch /etc/passwd /usr/bin/sleep\n-- compose.yaml --" + compose
		run := begin(t, folder(t, "a.txtar", first, "b.txtar", endless), "TMPDIR="+t.TempDir(), "run", "-v", "--profile", "extra")
		run.until(t, "ok     Given a lab")
		if contains(t, run.seen, "replaced engine: /usr/bin/sleep was changed"); strings.Count(run.seen, "replaced") != 1 {
			t.Errorf("other machines were replaced too:\n%s", run.seen)
		}
		must(t, syscall.Kill(-run.Process.Pid, syscall.SIGKILL))
		labtest.Await(t, "the lab to be removed", func() bool { return len(labtest.OwnedBy(t, client, run.Process.Pid)) == 0 })
	})
	t.Run("SIGKILL of the watcher too", func(t *testing.T) {
		run, _ := runUntil(t, client, nil)
		if !killWatcher(t, run.Process.Pid) {
			t.Fatal("there is no watcher")
		}
		must(t, run.Process.Kill())
		run.end(t, -1)
		exits(t, 0, t.TempDir(), "prune")
		nothingLeft(t, run.Cmd)
	})

	if res, err := neighbour.Machine("surface").Run(t.Context(), "ssh engine echo untouched"); res.Stdout != "untouched\n" {
		t.Errorf("another process's lab gave %+v, error %v", res, err)
	}
	if _, found, err := client.VolumeLabels(t.Context(), bystander.Name); !found {
		t.Errorf("a volume with no label was removed; error %v", err)
	}
}

func TestAHangUpLeavesAReport(t *testing.T) {
	labtest.Client(t)
	if signal.Ignored(syscall.SIGHUP) { // as under nohup; a handler here gives the command the default
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	dir := folder(t, "a.txtar", "surface$ sleep 300\n"+oneMachine)
	run := begin(t, dir, "run", "--report", "out")
	run.until(t, "  lab ")
	must(t, run.Process.Signal(syscall.SIGHUP))
	run.end(t, 130)
	nothingLeft(t, run.Cmd)
	report, err := os.ReadFile(dir + "/out/report.json")
	must(t, err)
	contains(t, string(report), `"interrupted"`)
}

func killWatcher(t *testing.T, pid int) (found bool) {
	t.Helper()
	watcher := watcherOf(pid)
	if watcher != 0 {
		must(t, syscall.Kill(watcher, syscall.SIGKILL))
	}
	return watcher != 0
}

// watcherOf returns 0 if the process has none.
func watcherOf(pid int) int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if name, _ := os.ReadFile("/proc/" + child + "/cmdline"); bytes.HasPrefix(name, []byte("twomachine-watcher")) {
				watcher, _ := strconv.Atoi(child)
				return watcher
			}
		}
	}
	return 0
}
