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
// The state of this package is process-wide because go test's own log is: there is one log for all the tests of a
// process. Before Begin, every function does nothing. All functions are safe for concurrent use.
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
	// seen holds the state of each input when it was first recorded.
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

// Env records environment variables as inputs, whether or not they are set.
func Env(names ...string) {
	for _, name := range names {
		_ = os.Getenv(name) // the lookup is logged
	}
}

// Files records paths as inputs, whether or not they exist. For a folder, that covers the names, sizes, modes and times
// of its entries, but nothing further down.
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
	// The go command lists a folder, or rejects a very recent modification time, only if the path was opened.
	if err == nil && (current.mode.IsRegular() || current.mode.IsDir()) {
		if file, err := os.Open(logged); err == nil {
			_ = file.Close()
		}
	}
}

// Above records as inputs the entries with this name in dir and in every folder above dir.
func Above(dir, name string) {
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		Files(filepath.Join(dir, name))
		if dir == filepath.Dir(dir) {
			return
		}
	}
}

// Tree records root and everything below it as inputs. It disables caching if root is missing, unreadable or too large,
// or holds a socket, pipe or device, whose content has no size or time.
func Tree(root string) {
	Files(root)
	if !Active() || owner.IsTemp(root) {
		return
	}
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil || isKernelPath(resolved) {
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

// isKernelPath reports whether a path is in, or contains, /proc or /sys, where times do not reflect content.
func isKernelPath(path string) bool {
	return path == "/" || strings.HasPrefix(path+"/", "/proc/") || strings.HasPrefix(path+"/", "/sys/")
}

// End puts Disable into effect. Call it at the end of every test that called Begin.
//
// End also disables caching if an input has changed since it was recorded. The go command reads sizes and times only
// after the test, so it would cache the result under the changed input.
func End() error {
	state.Lock()
	defer state.Unlock()
	for path, before := range state.seen {
		// A file that is gone either belonged to an earlier test, or shows up as a change to its folder.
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
