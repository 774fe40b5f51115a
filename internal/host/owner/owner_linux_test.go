package owner

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantState(t *testing.T, what string, id ID, want State) {
	t.Helper()
	if got := id.State(); got != want {
		t.Errorf("%s (%s) has state %d, want %d", what, id, got, want)
	}
}

func TestStateFollowsAProcess(t *testing.T) {
	sh, err := exec.LookPath("sh")
	must(t, err)
	// The name is made to look like the fields that follow it in /proc.
	cmd := exec.CommandContext(t.Context(), filepath.Join(t.TempDir(), "a) Z (b"))
	must(t, os.Symlink(sh, cmd.Path))
	cmd.Args = []string{"sh"}
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	pid := strconv.Itoa(cmd.Process.Pid)
	start, err := startTime(pid)
	must(t, err)
	id := ID(scope() + "." + pid + "." + start)

	wantState(t, "a live process", id, Alive)
	wantState(t, "an earlier process with the same PID", ID(scope()+"."+pid+".1"), Dead)
	must(t, stdin.Close())
	err = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	}
	must(t, err)
	wantState(t, "a zombie", id, Dead)
	must(t, cmd.Wait())
	wantState(t, "a reaped process", id, Dead)
}

func TestOnlyThisScopeCanBeJudged(t *testing.T) {
	wantState(t, "this process", Self(), Alive)
	_, rest, _ := strings.Cut(string(Self()), ".")
	for _, id := range []ID{ID("elsewhere." + rest), "", ID(scope()), Self() + ".more"} {
		wantState(t, "a stranger", id, Unknown)
	}
}

func TestRemoveTempTakesOnlyWhatIsGone(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	mine, err := TempDir()
	must(t, err)
	dead := filepath.Join(tmp, tempPrefix+scope()+".1.never-123")
	stays := map[string]bool{
		mine: true, dead: false, filepath.Join(tmp, tempPrefix+"elsewhere.1.1-123"): true, filepath.Join(tmp, "other"): true,
	}
	for dir := range stays {
		must(t, os.MkdirAll(filepath.Join(dir, "inside"), 0o755))
	}
	RemoveTemp(func(id ID) bool { return id.State() == Dead })
	for dir, want := range stays {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: stays is %t, want %t", dir, err == nil, want)
		}
	}
	RemoveTemp(func(id ID) bool { return id == Self() })
	if _, err := os.Stat(mine); err == nil {
		t.Errorf("%s was not known as this process's", mine)
	}
}

func TestTempFileHasNoName(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	f, err := TempFile()
	must(t, err)
	defer f.Close()
	_, err = f.WriteAt([]byte("kept"), 0)
	must(t, err)
	if got, err := io.ReadAll(f); err != nil || string(got) != "kept" {
		t.Errorf("read back %q, %v", got, err)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("the folder holds %v", left)
	}
}
