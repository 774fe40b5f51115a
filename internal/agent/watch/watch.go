//go:build linux

// Package watch sees processes look up paths that are private to other machines.
// It reads each call's paths while ptrace holds the caller. Seccomp's user
// notification would need no tracer, but lets a signal fail a stat with EINTR.
package watch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// canary is a program that cannot exist, which the watch must see being run.
const canary = wire.AgentPath + "/canary"

type watcher struct {
	private []string
	report  func(wire.WatchReport)
	// reported holds a digest of each lookup that has been, less its process number.
	reported  map[[sha256.Size]byte]bool
	sawCanary atomic.Bool
}

// Start watches all that the spawner starts from now on. A lookup waits until
// report has returned, and one that differs from an earlier one only in its
// process number is not reported. After an error, processes run unwatched.
func Start(spawner *proc.Spawner, settings wire.Watch, report func(wire.WatchReport)) error {
	if len(abis) == 0 {
		return fmt.Errorf("the system calls of %s are not known", runtime.GOARCH)
	}
	if settings.Confine {
		if err := confine(); err != nil {
			return fmt.Errorf("seccomp: %w", err)
		}
	}
	w := &watcher{private: settings.Paths, report: report, reported: map[[sha256.Size]byte]bool{}}
	if err := spawner.Trace(stopAtPaths(), w.observe); err != nil {
		return err
	}
	err := w.prove(spawner)
	if err != nil {
		spawner.StopTracing()
	}
	return err
}

// prove keeps a watch that is blind from passing for one that saw nothing.
func (w *watcher) prove(spawner *proc.Spawner) error {
	_, err := spawner.Start(proc.Spec{Args: []string{canary}, Dir: "/", Tag: proc.HelperTag, Stdio: [3]*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if _, tried := errors.AsType[*proc.ExecError](err); err != nil && !tried {
		return err
	}
	if !w.sawCanary.Load() {
		return errors.New("the system calls of a traced process cannot be read")
	}
	return nil
}

func (w *watcher) observe(c proc.Call) {
	call, paths := decode(c)
	for _, name := range paths {
		if name == canary {
			w.sawCanary.Store(true)
		}
		if reached, private := match(name, w.private); private != "" && len(w.reported) <= wire.MaxLookups {
			w.note(c.Thread, wire.Lookup{Call: call, Path: reached, Private: private})
		}
	}
}

func (w *watcher) note(thread int, l wire.Lookup) {
	p := proc.Owner(thread)
	l.Program = p.Names()[0]
	if l.ExecID, l.ViaSSH = p.Tag.Cause(); p.Tag == proc.ServerTag {
		l.ExecID = announcedExecID(thread)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%#v", l))
	if w.reported[digest] {
		return
	}
	w.reported[digest], l.PID = true, p.PID
	if len(w.reported) > wire.MaxLookups {
		w.report(wire.WatchReport{Overflow: true})
	} else {
		w.report(wire.WatchReport{Lookup: &l})
	}
}

// announcedExecID is for logins through OpenSSH's server, which all have one
// tag. It returns 0 if the process has lost the variable that the client sent.
func announcedExecID(thread int) int {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/environ")
	id, _ := strconv.Atoi(proc.Env(strings.Split(string(environ), "\x00")).Get(wire.ExecIDVariable))
	return id
}

// match returns the private path that an absolute one leads into, if any, and
// the path made clean. Of one that leaves again by "..", that is the part before.
func match(name string, all []string) (reached, private string) {
	for {
		reached = path.Clean(name)
		for _, private := range all {
			if rest, found := strings.CutPrefix(reached, private); found && (rest == "" || rest[0] == '/') {
				return reached, private
			}
		}
		up := strings.LastIndex(name+"/", "/../")
		if up < 0 {
			return "", ""
		}
		name = name[:up]
	}
}
