package main

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twomachine/twomachine/stub"
)

// The test binary is lane itself when it is started under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "lane" {
		main()
	}
	os.Exit(m.Run())
}

// fakeSSH does what a login does: it starts in the engine's home, with the
// engine's environment alone, and gives the command to a shell. It keeps its
// process id throughout, and writes that to link.pid.
const fakeSSH = `#!/bin/sh
while [ "$1" != -- ]; do shift; done
[ "$2" = engine ] || { echo "ssh: Could not resolve hostname $2" >&2; exit 255; }
shift 2
echo $$ > "$ENGINE_HOME/link.pid"
cd "$ENGINE_HOME" && exec env -i PATH="$PATH" GORACE="$GORACE" HOME="$ENGINE_HOME" sh -c ". ./.profile; exec $*"
`

const testKey = "sk-made-up"

// A rig is a surface, an engine and a model on this host.
type rig struct {
	t                        *testing.T
	model                    *stub.Model
	modelURL, bin            string
	surface, home, workspace string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, model: stub.New(stub.Options{}), bin: t.TempDir(), surface: t.TempDir(), home: t.TempDir(), workspace: t.TempDir()}
	server := httptest.NewServer(r.model)
	t.Cleanup(server.Close)
	r.modelURL = server.URL + "/v1"
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, filepath.Join(r.bin, "lane")))
	// A shell writes the script. If this process wrote it, a fork in a parallel test could inherit the open file, and
	// running the script would fail with ETXTBSY.
	must(t, exec.Command("sh", "-c", `printf %s "$1" > "$2" && chmod +x "$2"`, "sh", fakeSSH, filepath.Join(r.bin, "ssh")).Run())
	r.profile("export OPENROUTER_API_KEY=" + testKey + " OPENROUTER_BASE_URL=" + r.modelURL + " LANE_WORKSPACE='" + r.workspace + "'")
	return r
}

// profile adds a line to what the engine's login runs.
func (r *rig) profile(line string) {
	r.t.Helper()
	name := filepath.Join(r.home, ".profile")
	before, _ := os.ReadFile(name) // absent at first
	put(r.t, name, string(before)+line+"\n")
}

// A job is one run of lane on the surface.
type job struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
}

// An output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the output shows "+text, func() bool { return strings.Contains(o.String(), text) })
}

// lane prepares a job, with no input.
func (r *rig) lane(args ...string) *job {
	j := &job{t: r.t, cmd: exec.CommandContext(r.t.Context(), filepath.Join(r.bin, "lane"), args...)}
	j.cmd.Dir = r.surface
	j.cmd.Env = []string{"PATH=" + r.bin + ":" + os.Getenv("PATH"), "HOME=" + r.surface, "ENGINE_HOME=" + r.home}
	j.cmd.Env = append(j.cmd.Env, "GORACE=atexit_sleep_ms=0") // or each run under -race lingers for a second
	j.cmd.Stdout, j.cmd.Stderr = &j.stdout, &j.stderr
	return j
}

func (r *rig) start(stdin string, args ...string) *job {
	r.t.Helper()
	j := r.lane(args...)
	j.cmd.Stdin = strings.NewReader(stdin)
	must(r.t, j.cmd.Start())
	return j
}

// kill signals the process whose id is in a file of the engine's home.
func (r *rig) kill(file string, sig syscall.Signal) {
	r.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(get(r.t, filepath.Join(r.home, file))))
	must(r.t, err)
	must(r.t, syscall.Kill(pid, sig))
}

// cut ends the latest link.
func (r *rig) cut() {
	r.t.Helper()
	r.kill("link.pid", syscall.SIGKILL)
}

// once starts lane chat with one message.
func (r *rig) once(host, text string, more ...string) *job {
	r.t.Helper()
	return r.start("", append([]string{"chat", "--host", host, "--once", text}, more...)...)
}

func (j *job) wait(status int) {
	j.t.Helper()
	err := j.cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(j.t, err)
	}
	if got := j.cmd.ProcessState.ExitCode(); got != status {
		j.t.Fatalf("exit status %d, want %d\nstdout: %s\nstderr: %s", got, status, &j.stdout, &j.stderr)
	}
}

func (j *job) wantReply(want string) {
	j.t.Helper()
	j.wait(0)
	if got := j.stdout.String(); got != want+"\n" {
		j.t.Errorf("stdout is %q, want %q", got, want+"\n")
	}
}

func (j *job) wantFailure(text string) {
	j.t.Helper()
	j.wait(1)
	wantText(j.t, j.stderr.String(), text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}

func get(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	limit := time.After(time.Minute)
	poll := time.Tick(5 * time.Millisecond)
	for !holds() {
		select {
		case <-poll:
		case <-limit:
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestBadUsage(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                                 "no command was given",
		"talk":                             `unknown command "talk"`,
		"engine now":                       "engine takes no arguments",
		"chat":                             `--host must be HOST or HOST:WORKSPACE, not ""`,
		"chat --host :work":                `--host must be HOST or HOST:WORKSPACE, not ":work"`,
		"chat --host engine hello":         `unexpected argument "hello"`,
		"chat --host engine --once=":       "the message is empty",
		"keeper":                           "keeper is not for use by hand",
		"keeper ../X":                      "keeper is not for use by hand",
		"chat --host engine --patience 1s": "--patience needs --persistent",
		"chat --host engine --persistent --patience 0": "want a time above zero",
		"chat --loud": "flag provided but not defined: -loud",
	} {
		var stderr strings.Builder
		if status := run(strings.Fields(args), console{err: &stderr}); status != 2 {
			t.Errorf("lane %s: exit status %d, want 2", args, status)
		}
		wantText(t, stderr.String(), want)
		wantText(t, stderr.String(), usage)
	}
}

func TestHelp(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"--help", "chat -h"} {
		var stdout strings.Builder
		if status := run(strings.Fields(args), console{out: &stdout}); status != 0 || stdout.String() != usage {
			t.Errorf("lane %s: exit status %d and %q, want 0 and the usage", args, status, &stdout)
		}
	}
}

func TestParseTarget(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]target{
		"engine":            {"engine", ""},
		"engine:":           {"engine", ""},
		"me@engine:~/a:b@c": {"me@engine", "~/a:b@c"},
		"engine:a@b":        {"engine", "a@b"},
		"me@[::1]:work":     {"me@::1", "work"},
		"engine:a\n\xff":    {"engine", "a\n\xff"},
	} {
		if got, err := parseTarget(text); err != nil || got != want {
			t.Errorf("parseTarget(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
