//go:build linux

// Package watch detects when a process looks up a path that is private to another machine. It reads the paths of each
// system call while ptrace has the caller stopped. Seccomp user notification would need no tracer, but it lets a signal
// fail a stat with EINTR.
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

// canary is a path that cannot exist. The self-test tries to run it, and checks that the tracer sees the attempt.
const canary = wire.AgentPath + "/canary"

type tracer struct {
	private []string
	report  func(wire.WatchReport)
	// reported holds a digest of each reported lookup, without its process ID.
	reported  map[[sha256.Size]byte]bool
	sawCanary atomic.Bool
}

// Start traces every process that the spawner starts from now on. A lookup blocks until report returns. A lookup that
// differs from an earlier one only in its process ID is not reported. If Start fails, processes run untraced.
func Start(spawner *proc.Spawner, settings wire.Watch, report func(wire.WatchReport)) error {
	if len(abis) == 0 {
		return fmt.Errorf("the system calls of %s are not known", runtime.GOARCH)
	}
	if settings.Confine {
		if err := confine(); err != nil {
			return fmt.Errorf("seccomp: %w", err)
		}
	}
	w := &tracer{private: settings.Paths, report: report, reported: map[[sha256.Size]byte]bool{}}
	if err := spawner.Trace(stopAtPaths(), w.observe); err != nil {
		return err
	}
	err := w.selfTest(spawner)
	if err != nil {
		spawner.StopTracing()
	}
	return err
}

// selfTest checks that tracing works, so that a broken tracer is not mistaken for a run with no lookups.
func (w *tracer) selfTest(spawner *proc.Spawner) error {
	_, err := spawner.Start(proc.Spec{
		Args: []string{canary}, Dir: "/", Tag: proc.HelperTag, Stdio: [3]*os.File{os.Stdin, os.Stdout, os.Stderr},
	})
	if _, tried := errors.AsType[*proc.ExecError](err); err != nil && !tried {
		return err
	}
	if !w.sawCanary.Load() {
		return errors.New("the system calls of a traced process cannot be read")
	}
	return nil
}

func (w *tracer) observe(c proc.Call) {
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

func (w *tracer) note(thread int, l wire.Lookup) {
	p := proc.Owner(thread)
	l.Program = p.Names()[0]
	l.ExecID, l.ViaSSH = p.Tag.Cause()
	if p.Tag == proc.ServerTag {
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

// announcedExecID finds the exec ID of a login through OpenSSH's server, where all processes have the same tag. It
// returns 0 if the process no longer has the variable that the client sent.
func announcedExecID(thread int) int {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/environ")
	id, _ := strconv.Atoi(proc.Env(strings.Split(string(environ), "\x00")).Get(wire.ExecIDVariable))
	return id
}

// match returns the cleaned path and the private path that contains it, if any. If name enters a private path and
// leaves it again with "..", reached is the part before the "..".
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
