package machines_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

const watched = `
services:
  surface:
    x-twomachine: {private: [/opt/mine], programs: [unshare]}
  engine:
    command: sh -c 'test -e /opt/mine/command; touch /tmp/looked; exec sleep 999'
    healthcheck: {test: test -e /tmp/looked}
  real:
    x-twomachine: {role: engine, sshd: openssh}
  own:
    image: BUSYBOX
    user: app
    command: sleep 999
    x-twomachine: {pid1: true}
networks: {default: {internal: true}}
`

// A watch gives the lookups that are new since it was last asked.
type watch struct {
	*machines.Lab
	seen int
}

func (w *watch) news(t *testing.T) []machines.Lookup {
	t.Helper()
	all, err := w.Lookups(t.Context())
	must(t, err)
	news := all[w.seen:]
	w.seen = len(all)
	return news
}

// shows wants the new lookups to be these, as MACHINE PROGRAM PATH, and to have
// come from step.
func (w *watch) shows(t *testing.T, step string, want ...string) {
	t.Helper()
	var got []string
	for _, l := range w.news(t) {
		got = append(got, fmt.Sprint(l.Machine, " ", l.Program, " ", l.Path))
		if l.Step != step || l.ViaSSH != (strings.Contains(step, "ssh ") || strings.Contains(step, "sftp ")) {
			t.Errorf("wrongly put down to its cause, which is %q: %+v", step, l)
		}
	}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", step, got, want)
	}
}

func asRoot(t *testing.T, m *machines.Machine, line string) string {
	t.Helper()
	var out strings.Builder
	job, err := m.Start(t.Context(), machines.Command{Root: true, Line: line, Stdout: &out, Stderr: &out})
	must(t, err)
	if status, err := job.Wait(); status != 0 || err != nil {
		t.Fatalf("%s# %s: status %d, error %v\n%s", m.Name(), line, status, err, &out)
	}
	return out.String()
}

func TestWatch(t *testing.T) {
	t.Parallel()
	p := plan(t, watched)
	p.WatchPaths = true
	for _, name := range []string{"surface", "own"} {
		p.Machine(name).Go = []topology.GoPackage{{Path: "./machines/testdata/looker", Dir: "."}}
	}
	w := &watch{Lab: start(t, p)}
	w.shows(t, "", "engine sh /opt/mine/command")
	contains(t, fmt.Sprint(w.Warnings()), "own has pid1", "not watched")

	// Processes stop only at calls that take paths on the one, and at every call on the other.
	for _, name := range []string{"surface", "own"} {
		t.Run("calls on "+name, func(t *testing.T) { checkCalls(t, w, w.Machine(name)) })
		t.Run("nothing changes on "+name, func(t *testing.T) { checkUnchanged(t, w, w.Machine(name)) })
	}
	t.Run("processes", func(t *testing.T) { checkWhoIsWatched(t, w) })
	t.Run("job control", func(t *testing.T) { checkJobControl(t, w) })
	t.Run("privileges", func(t *testing.T) { checkPrivileges(t, w.Machine("surface")) })
	t.Run("power", func(t *testing.T) { checkWatchOutlivesPower(t, w) })
	t.Run("too many", func(t *testing.T) {
		sh(t, w.Machine("real"), `i=0; while [ $((i+=1)) -le 2100 ]; do ! test -e /opt/mine/$i; done`)
		all, err := w.Lookups(t.Context())
		fails(t, err, "real made more than 2000")
		if kept := slices.DeleteFunc(all, func(l machines.Lookup) bool { return l.Machine != "real" }); len(kept) != 2000 {
			t.Errorf("%d were kept", len(kept))
		}
	})
}

func checkCalls(t *testing.T, w *watch, m *machines.Machine) {
	const dir = "/opt/engine-home"
	want := []string{
		"statx dirfd", "openat2 in-root", "renameat2 from", "renameat2 to", "symlinkat link", "chdir chdir", "execve exec",
		"chdir long", "connect connect", "bind bind", "chdir thread", "chdir undumpable",
	}
	asRoot(t, m, "mkdir -p /opt")
	pid, err := strconv.Atoi(sh(t, m, "looker calls "+dir))
	must(t, err)
	// A kernel that lacks 32-bit calls kills the program.
	if res, _ := m.Run(t.Context(), `[ "$(uname -m)" = x86_64 ] && looker compat `+dir); res.Status == 0 {
		want = append(want, "stat64 stat64", "connect socketcall")
	}
	var got []string
	for _, l := range w.news(t) {
		got = append(got, l.Call+" "+strings.TrimPrefix(l.Path, dir+"/"))
		if l.Machine != m.Name() || l.Owner != "engine" || l.Program != "looker" || (l.PID == pid) != (l.Step == "looker calls "+dir) {
			t.Errorf("wrongly described: %+v", l)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func checkWhoIsWatched(t *testing.T, w *watch) {
	surface := w.Machine("surface")
	for line, want := range map[string][]string{
		"cd /srv; ! test -e ../opt/engine-home/relative":                  {"surface sh /opt/engine-home/relative"},
		"! test -e /opt/engine-home/../through":                           {"surface sh /opt/engine-home"},
		"(env -i setsid sh -c 'cat /opt/engine-home/daemon &' &) | cat":   {"surface cat /opt/engine-home/daemon"},
		"! ssh engine cat /opt/mine/login":                                {"engine cat /opt/mine/login"},
		"! ssh real cat /opt/mine/login":                                  {"real cat /opt/mine/login"},
		"echo '-rm /opt/mine/sftp' | sftp -b - engine":                    {"engine twomachine-agent /opt/mine/sftp"},
		"echo '-rm /opt/mine/sftp' | sftp -b - real":                      {"real sftp-server /opt/mine/sftp"},
		"ls /opt/mine ~ . /opt && ln -s /opt/engine-home link && rm link": nil,
	} {
		sh(t, surface, line)
		w.shows(t, line, want...)
	}

	sh(t, surface, "for i in 1 2 3; do ! cat /opt/engine-home/again; done")
	if news := w.news(t); len(news) != 1 {
		t.Errorf("a repeated lookup gave %+v", news)
	}
	_, err := surface.ReadFile(t.Context(), "/opt/engine-home/checked")
	fails(t, err, "no such file")
	w.shows(t, "")
}

func checkUnchanged(t *testing.T, w *watch, m *machines.Machine) {
	prints(t, m, "grep TracerPid /proc/self/status | grep -vc '[^0-9]0$'", "1")
	// Each job's end is a signal, which must not make a test false.
	prints(t, m, `for i in $(seq 100); do : & for j in 1 2 3 4 5 6 7 8 9 10; do [ -e /dev/null ] || echo false; done; done; wait`, "")
	prints(t, m, `sh -c 'exit 7'; echo $?; sh -c 'kill -TRAP $$'; echo $?; trap 'echo caught' USR1; kill -USR1 $$`, "7\n133\ncaught")
	prints(t, m, `cd /tmp; sh -c 'echo before; kill -STOP $$; echo after' >order &
		until [ -s order ] && grep -q 'State:.[tT]' /proc/$!/status; do :; done
		for i in $(seq 20); do cat order >/dev/null; done; cat order
		while kill -CONT $! 2>/dev/null && ! grep -q after order; do :; done; wait; cat order`, "before\nbefore\nafter")

	asRoot(t, m, `cp "$(command -v looker)" /setuid && chmod 4755 /setuid`)
	prints(t, m, "[ $(looker euid) != 0 ] && /setuid euid", "0")

	for program, want := range map[string]int{"/absent": 127, "/etc/passwd": 126} {
		job, err := m.Start(t.Context(), machines.Command{Args: []string{program}})
		must(t, err)
		if status, err := job.Wait(); status != want || err != nil {
			t.Errorf("%s gave status %d, error %v", program, status, err)
		}
	}

	doomed, cancel := context.WithCancel(t.Context())
	job, err := m.Start(doomed, machines.Command{Line: "sleep 301"})
	must(t, err)
	cancel()
	_, err = job.Wait()
	fails(t, err, "canceled")
	sh(t, m, "setsid sleep 302 >/dev/null 2>&1 & until grep -qx sleep /proc/$!/comm; do :; done")
	if left, err := w.Sweep(t.Context()); err != nil || len(left) != 1 || left[0].Args[1] != "302" {
		t.Errorf("the sweep found %+v, error %v", left, err)
	}
}

func checkJobControl(t *testing.T, w *watch) {
	ctx := t.Context()
	const shell = "PS1='ready$? ' bash --norc -i"
	term, err := w.Machine("surface").Terminal(ctx, machines.Command{Line: shell})
	must(t, err)
	// What is awaited differs from the echo of what is typed.
	enter := func(line, answer string) {
		t.Helper()
		must(t, errors.Join(term.Type(ctx, line), term.Press(ctx, "enter"), term.Expect(ctx, answer)))
	}
	must(t, term.Expect(ctx, "ready0"))
	enter(`sh -c 'echo $((6*7)); read name; cat /opt/engine-home/$name; exec cat'`, "42")
	must(t, errors.Join(term.Press(ctx, "ctrl-z"), term.Expect(ctx, "Stopped"), term.Expect(ctx, "ready148")))
	enter("fg", "fg\nsh -c")
	enter("resumed", "No such file")
	must(t, errors.Join(term.Press(ctx, "ctrl-c"), term.Expect(ctx, "ready130")))
	w.shows(t, shell, "surface cat /opt/engine-home/resumed")
}

func checkPrivileges(t *testing.T, m *machines.Machine) {
	const sysPtraceAndSysAdmin = 1<<19 | 1<<21
	sets := strings.Fields(asRoot(t, m, "echo to the log >/proc/1/fd/1; grep ^Cap /proc/self/status | cut -f2"))
	if len(sets) != 5 || slices.ContainsFunc(sets, func(set string) bool {
		bits, err := strconv.ParseUint(set, 16, 64)
		return err != nil || bits&sysPtraceAndSysAdmin != 0
	}) {
		t.Errorf("root has the capabilities %q", sets)
	}
	log, err := m.Logs(t.Context())
	must(t, err)
	contains(t, log, "to the log")
	// Some daemons apply no seccomp profile, and allow this in any lab.
	if sh(t, m, "grep Seccomp: /proc/1/status | cut -f2") != "0" {
		denies(t, m, "unshare --user true", "not permitted")
	}
}

func checkWatchOutlivesPower(t *testing.T, w *watch) {
	ctx := t.Context()
	for _, name := range []string{"engine", "own"} {
		m := w.Machine(name)
		const before, after = "! cat /opt/mine/before", "! cat /opt/mine/after"
		sh(t, m, before)
		must(t, m.Freeze(ctx))
		w.shows(t, before, name+" cat /opt/mine/before")
		must(t, m.Crash(ctx))
		w.seen--
		w.shows(t, before, name+" cat /opt/mine/before")
		must(t, m.Boot(ctx))
		sh(t, m, after)
		w.shows(t, after, name+" cat /opt/mine/after")
	}
}
