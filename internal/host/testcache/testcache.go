// Package testcache tells go test what a lab depends on, so that it does not
// reuse a result after one of those inputs has changed.
//
//	testcache.Begin(logFile)
//	testcache.Tree("/srv/data")
//	...
//	err := testcache.End()
//
// The go command learns a test's inputs from a log in which package os writes
// every variable and path that the test process looks up. It does not see what a
// child process or the daemon reads, so this package looks those paths up again.
//
// There is one log for the process, and so the state here is global. Before
// Begin, every function does nothing. All are safe for concurrent use.
package testcache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twomachine/twomachine/internal/host/owner"
)

// maxTreeSize is how many entries a tree may have. The go command checks each of them on every run.
const maxTreeSize = 10_000

// packageDir is the folder of the package under test, in which go test starts the process.
var packageDir, _ = os.Getwd()

var state struct {
	sync.Mutex
	// workDir is the go command's temporary folder for this test. It is empty before Begin.
	workDir string
	// prefix leads from packageDir up to the root. The go command ignores a logged path that does not
	// begin with the module's folder, but it does not clean the path first.
	prefix string
	// seen holds what each input was like when it was first named.
	seen     map[string]fileState
	disabled bool
}

// A fileState is what the go command compares of a file. It is zero for a file that is missing.
type fileState struct {
	size     int64
	mode     fs.FileMode
	modified int64
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}
	}
	return fileState{info.Size(), info.Mode(), info.ModTime().UnixNano()}
}

// Begin starts tracking. logFile is the value of the flag test.testlogfile, which is empty
// if go test will not cache the result anyway. Begin may be called again.
func Begin(logFile string) {
	state.Lock()
	defer state.Unlock()
	if logFile == "" || state.workDir != "" {
		return
	}
	resolved, err := filepath.EvalSymlinks(packageDir)
	state.workDir, state.disabled = filepath.Dir(logFile), err != nil
	state.prefix = packageDir + strings.Repeat("/..", strings.Count(resolved, "/"))
	state.seen = map[string]fileState{}
}

// Active reports whether the result may still be cached. If not, there is no need to look for inputs.
func Active() bool {
	state.Lock()
	defer state.Unlock()
	return state.workDir != "" && !state.disabled
}

// Disable keeps go test from caching the result. It is for an input that cannot be tracked.
func Disable() {
	state.Lock()
	defer state.Unlock()
	state.disabled = state.workDir != ""
}

// Env makes environment variables inputs, whether or not they are set.
func Env(names ...string) {
	for _, name := range names {
		_ = os.Getenv(name) // the lookup is logged
	}
}

// Files makes paths inputs, whether or not they exist. For a folder, that covers the list of
// its entries and their sizes, modes and times, but nothing further down.
func Files(paths ...string) {
	for _, path := range paths {
		if Active() {
			track(path)
		}
	}
}

func track(path string) {
	if !filepath.IsAbs(path) {
		// The path is not cleaned, since a link may come before a "..".
		dir, _ := os.Getwd()
		path = dir + "/" + path
	}
	if owner.IsTemp(path) { // it was unpacked from a scenario, which is an input itself
		return
	}
	state.Lock()
	defer state.Unlock()
	if _, seen := state.seen[path]; seen {
		return
	}
	current, logged := stateOf(path), state.prefix+path
	state.seen[path] = current
	_, err := os.Stat(logged)
	if errors.Is(err, syscall.ENAMETOOLONG) || strings.Contains(logged, "\n") { // the log leaves out a name with a newline
		state.disabled = true
	}
	// Only for a path that was opened does the go command list a folder, or distrust a very recent time.
	if err == nil && (current.mode.IsRegular() || current.mode.IsDir()) {
		if file, err := os.Open(logged); err == nil {
			_ = file.Close()
		}
	}
}

// Above makes an input of the entry with this name in dir and in every folder above dir.
func Above(dir, name string) {
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		Files(filepath.Join(dir, name))
		if dir == filepath.Dir(dir) {
			return
		}
	}
}

// Tree makes inputs of root and all below it. It disables caching if root is missing, unreadable
// or too large, or holds a socket, a pipe or a device, whose content has no size or time.
func Tree(root string) {
	Files(root)
	if !Active() || owner.IsTemp(root) {
		return
	}
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil || isLive(resolved) {
		Disable()
		return
	}
	var paths []string
	err = filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		paths = append(paths, path)
		if len(paths) > maxTreeSize || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return errors.ErrUnsupported
		}
		return nil
	})
	if err != nil {
		Disable()
	}
	Files(paths...)
}

// isLive reports whether a path is or holds the kernel's own files, whose times say nothing of their content.
func isLive(path string) bool {
	return path == "/" || strings.HasPrefix(path+"/", "/proc/") || strings.HasPrefix(path+"/", "/sys/")
}

// End puts Disable into effect. Call it at the end of every test that called Begin.
//
// End also disables caching if an input has changed since it was named. The go command reads the
// sizes and times only after the test, and would take the result for that of the changed input.
func End() error {
	state.Lock()
	defer state.Unlock()
	for path, before := range state.seen {
		// A file that has gone was an earlier test's own, or else its folder shows the change.
		if now := stateOf(path); now != before && now != (fileState{}) {
			state.disabled = true
		}
	}
	if !state.disabled {
		return nil
	}
	// The go command does not cache a result if the test opened a file that is less than 2 s old.
	marker, future := filepath.Join(state.workDir, "twomachine-do-not-cache"), time.Now().AddDate(1, 0, 0)
	marker, err := filepath.Abs(marker)
	if err == nil {
		err = os.WriteFile(state.prefix+marker, nil, 0o600)
	}
	if err == nil {
		err = os.Chtimes(marker, future, future)
	}
	if err != nil {
		return fmt.Errorf("cannot keep go test from caching this result; run it with -count=1: %w", err)
	}
	return nil
}
