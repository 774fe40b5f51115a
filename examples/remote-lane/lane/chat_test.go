package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	j := r.once("engine", "PROBE-ECHO hello")
	j.wantReply("STUB-REPLY: PROBE-ECHO hello")
	journals, _ := filepath.Glob(r.home + "/.lane/sessions/*.jsonl")
	if len(journals) != 1 {
		t.Fatalf("the engine's journals are %q, want one", journals)
	}
	wantText(t, get(t, journals[0]), "STUB-REPLY: PROBE-ECHO hello")
	wantText(t, j.stderr.String(), "the journal is engine:"+journals[0])
	if left, _ := os.ReadDir(r.surface); len(left) > 0 {
		t.Errorf("the surface now holds %v", left)
	}
}

func TestEachLineIsAMessageOfOneConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start("PROBE-ECHO one\n\nPROBE-ECHO two", "chat", "--host", "engine").wantReply("STUB-REPLY: PROBE-ECHO one\nSTUB-REPLY: PROBE-ECHO two")
	wantText(t, r.model.Requests()[1].Text, "STUB-REPLY: PROBE-ECHO one")
}

func TestWorkspaceIsResolvedOnTheEngine(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	put(t, r.home+"/api/file", "")
	put(t, r.surface+"/sketches/file", "")
	for host, want := range map[string]string{
		"engine":                    r.workspace,
		"engine:~":                  r.home,
		"engine:api":                r.home + "/api",
		"engine:~/api":              r.home + "/api",
		"engine:" + r.home + "/api": r.home + "/api",
	} {
		r.once(host, "PROBE-PWD").wantReply("ENGINE-PWD: " + want)
	}
	r.once("engine:sketches", "PROBE-PWD").wantFailure("engine: the workspace " + r.home + "/sketches does not exist")
	r.once("engine:api/file", "PROBE-PWD").wantFailure("engine: the workspace " + r.home + "/api/file is not a folder")
	r.profile("unset LANE_WORKSPACE")
	r.once("engine", "PROBE-PWD").wantReply("ENGINE-PWD: " + r.home)
}

func TestWordsSurviveAnyCharacters(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const odd = "a b'c\"d $(echo no) `x` \\ * ; %41 ?# é\n~."
	put(t, r.home+"/"+odd+"\xff/file", "found")
	r.once("engine:"+odd+"\xff", "PROBE-READ file", "--session", odd+"\xfe").wantReply("ENGINE-READ: found")
	wantText(t, get(t, r.home+"/"+odd+"\xfe"), "ENGINE-READ: found")
	r.once("engine", "PROBE-ECHO "+odd).wantReply("STUB-REPLY: PROBE-ECHO " + odd)
}

func TestTools(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	put(t, r.home+"/note", "at home")
	put(t, r.workspace+"/big", strings.Repeat("x", 2*maxOutput))
	for _, c := range []struct{ send, want string }{
		{"PROBE-WRITE new/file some text", "ENGINE-WRITE: wrote 9 bytes to " + r.workspace + "/new/file"},
		{"PROBE-READ new/file", "ENGINE-READ: some text"},
		{"PROBE-READ ~/note", "ENGINE-READ: at home"},
		{"PROBE-READ absent", "ENGINE-READ: error: open " + r.workspace + "/absent: no such file or directory"},
		{"PROBE-READ new", "ENGINE-READ: error: " + r.workspace + "/new is not a regular file"},
		{"PROBE-READ big", "ENGINE-READ: " + strings.Repeat("x", maxOutput) + "\n[cut after 64 KiB]"},
		{"PROBE-RUN echo out; printf err >&2; exit 3", "ENGINE-RUN: out\nerr\nerror: exit status 3"},
		{"PROBE-RUN echo ${OPENROUTER_API_KEY-no key}", "ENGINE-RUN: no key"},
	} {
		r.once("engine", c.send).wantReply(c.want)
	}
}

func TestSurfacesShareAConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.model.Hold()
	jobs := make([]*job, 4)
	for i := range jobs {
		jobs[i] = r.once("engine", fmt.Sprint("PROBE-ECHO ", i), "--session", "shared")
	}
	eventually(t, "every turn has reached the model", func() bool { return len(r.model.Requests()) == len(jobs) })
	r.model.Release()
	for i, j := range jobs {
		j.wantReply(fmt.Sprint("STUB-REPLY: PROBE-ECHO ", i))
	}
	r.once("engine", "PROBE-ECHO last", "--session", "~/shared").wait(0)
	for i := range jobs {
		wantText(t, r.model.Requests()[len(jobs)].Text, fmt.Sprintf("PROBE-ECHO %d\nSTUB-REPLY: PROBE-ECHO %[1]d\n", i))
	}
}

func TestLoginNoiseIsIgnored(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.profile(`echo Welcome; echo '{"motd": 1}'; printf 'no newline'`)
	r.once("engine", "PROBE-ECHO").wantReply("STUB-REPLY: PROBE-ECHO")
}

func TestFailuresSayWhere(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, host, profile, want string }{
		{"unknown host", "nowhere", "", "no engine answered on nowhere: ssh: exit status 255"},
		{"not installed", "engine", "PATH=/absent", "no engine answered on engine: ssh: exit status 127"},
		{"no key", "engine", "unset OPENROUTER_API_KEY", "engine: OPENROUTER_API_KEY is not set"},
		{"newer engine", "engine", `echo '{"welcome": {"version": 7}}'; exit`, "the surface speaks protocol 2 and the engine 7"},
		{
			"lost link", "engine", `read -r l; echo '{"welcome": {"version": 2}}'; read -r l; exit 255`,
			"the link to engine was lost: ssh: exit status 255",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.profile(c.profile)
			r.once(c.host, "PROBE-ECHO").wantFailure(c.want)
		})
	}
}

func TestAFailedTurnDoesNotEndTheChat(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.profile("OPENROUTER_BASE_URL=$OPENROUTER_BASE_URL?")
	j := r.start("one\ntwo\n", "chat", "--host", "engine", "--session", "talk")
	j.wantFailure("2 of the lines of input failed")
	wantText(t, j.stderr.String(), "engine: the model answered 404 Not Found: nothing is served at /v1")
	if got := get(t, r.home+"/talk"); got != "" {
		t.Errorf("the journal holds %q, want nothing", got)
	}
}

func TestToolsEndWithTheSurface(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	j := r.once("engine", "PROBE-RUN sleep 600 & echo $! > new; mv new pid; wait")
	eventually(t, "the tool runs", func() bool {
		_, err := os.Stat(r.workspace + "/pid")
		return err == nil
	})
	must(t, j.cmd.Process.Kill())
	j.wait(-1)
	pid := strings.TrimSpace(get(t, r.workspace+"/pid"))
	eventually(t, "the tool's child is gone", func() bool {
		state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			must(t, err)
		}
		return len(state) == 0 || state[0] == 'Z'
	})
}
