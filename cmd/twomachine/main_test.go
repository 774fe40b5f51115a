package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// The test binary doubles as the command.
const asCommand = "TWOMACHINE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

var must, contains = labtest.Must, labtest.Contains

const noDaemon = "DOCKER_HOST=unix:///nonexistent/docker.sock"

// oneMachine ends a scenario that needs no SSH, and so starts sooner.
const oneMachine = "-- compose.yaml --\nservices: {surface: {network_mode: none}}\n"

// command runs in dir, in a process group of its own. Leading arguments with
// an = in them are variables.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	env := append(os.Environ(), asCommand+"=1", "GITHUB_ACTIONS=")
	for len(args) > 0 && strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, env, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// exits runs the command, checks its exit code and that it has left nothing,
// and returns all that it printed.
func exits(t *testing.T, want int, dir string, args ...string) string {
	t.Helper()
	cmd := command(t, dir, args...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != want {
		t.Errorf("twomachine %s: exit code %d, want %d\n%s", strings.Join(args, " "), got, want, out)
	}
	if strings.Contains(string(out), "  lab ") {
		nothingLeft(t, cmd)
	}
	return string(out)
}

func nothingLeft(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if left := labtest.OwnedBy(t, labtest.Client(t), cmd.Process.Pid); len(left) > 0 {
		t.Errorf("the command left %v", left)
	}
}

func awaitNothingOf(t *testing.T, client *docker.Client, pid int) {
	t.Helper()
	labtest.Await(t, "the lab to be removed", func() bool { return len(labtest.OwnedBy(t, client, pid)) == 0 })
}

// A background command's output can be waited for.
type background struct {
	*exec.Cmd
	lines *bufio.Scanner
	seen  string
}

func begin(t *testing.T, dir string, args ...string) *background {
	cmd := command(t, dir, args...)
	r, w, err := os.Pipe()
	must(t, err)
	cmd.Stdout, cmd.Stderr = w, w
	must(t, errors.Join(cmd.Start(), w.Close()))
	t.Cleanup(func() { _, _ = cmd.Wait(), r.Close() })
	return &background{Cmd: cmd, lines: bufio.NewScanner(r)}
}

// until returns the first line from here on that has text in it.
func (b *background) until(t *testing.T, text string) string {
	t.Helper()
	for b.lines.Scan() {
		b.seen += b.lines.Text() + "\n"
		if strings.Contains(b.lines.Text(), text) {
			return b.lines.Text()
		}
	}
	t.Fatalf("%v before %q:\n%s", io.EOF, text, b.seen)
	return ""
}

// wait returns the exit code, once all the output is seen.
func (b *background) wait() int {
	for b.lines.Scan() {
		b.seen += b.lines.Text() + "\n"
	}
	_ = b.Wait() // the code tells
	return b.ProcessState.ExitCode()
}

// end waits for the command, and checks its exit code.
func (b *background) end(t *testing.T, want int) {
	t.Helper()
	if got := b.wait(); got != want {
		t.Errorf("exit code %d, want %d\n%s", got, want, b.seen)
	}
}

// folder writes files, given as a name and then its text.
func folder(t *testing.T, namesAndTexts ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		labtest.Write(t, filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]))
	}
	return dir
}
