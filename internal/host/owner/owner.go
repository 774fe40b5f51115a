// Package owner identifies this process, so that the objects it creates can be found and removed after it exits.
package owner

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// An ID identifies one process and is never reused. Its form is "SCOPE.PID.START", where SCOPE identifies one boot of
// one host and one PID namespace.
type ID string

// Self returns the ID of this process.
var Self = sync.OnceValue(func() ID {
	pid := fmt.Sprint(os.Getpid())
	start, _ := startTime(pid) // without /proc the scope is random, which keeps the ID unique
	return ID(scope() + "." + pid + "." + start)
})

var scope = sync.OnceValue(func() string {
	boot, err1 := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, err2 := os.Readlink("/proc/self/ns/pid")
	if err1 != nil || err2 != nil {
		boot = []byte(rand.Text())
	}
	// The uid counts because /proc may hide other users' processes.
	sum := sha256.Sum256(fmt.Append(boot, namespace, os.Getuid()))
	return fmt.Sprintf("%x", sum[:6])
})

// A State says whether an owner is alive, as far as this process can tell.
type State int

// The states. An owner on another host or in another container is Unknown.
const (
	Unknown State = iota
	Alive
	Dead
)

// State tells whether the process still runs.
func (id ID) State() State {
	if id == Self() {
		return Alive
	}
	parts := strings.Split(string(id), ".")
	if len(parts) != 3 || parts[0] != scope() {
		return Unknown
	}
	start, err := startTime(parts[1])
	switch {
	case err == nil && start == parts[2]:
		return Alive
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return Dead
	}
	return Unknown
}

func startTime(pid string) (string, error) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return "", err
	}
	const state, start = 0, 19 // fields after the name, which may hold spaces
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= start || fields[state] == "Z" {
		return "", fs.ErrNotExist
	}
	return fields[start], nil
}

const tempPrefix = "twomachine-tmp-"

// TempDir creates a temporary folder that the caller removes. If the process dies first, RemoveTemp removes it.
func TempDir() (string, error) {
	return os.MkdirTemp("", tempPrefix+string(Self())+"-")
}

// IsTemp reports whether a path is in a folder that TempDir made for this process.
func IsTemp(path string) bool { return strings.Contains(path, "/"+tempPrefix+string(Self())+"-") }

// RemoveTemp removes the temporary folders of owners that are gone.
func RemoveTemp(gone func(ID) bool) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if rest, ours := strings.CutPrefix(entry.Name(), tempPrefix); ours {
			if id, _, _ := strings.Cut(rest, "-"); gone(ID(id)) {
				_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())) // the next prune tries again
			}
		}
	}
}

// TempFile opens a file that has no name, and so cannot be left behind.
func TempFile() (*os.File, error) {
	f, err := os.CreateTemp("", tempPrefix+string(Self())+"-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
