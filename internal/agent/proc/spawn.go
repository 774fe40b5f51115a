//go:build linux

// Package proc starts, finds and ends the processes of a machine. The agent is
// process 1 and must reap every orphan, so nothing else in it may wait for a
// child: all children are started here.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// DefaultUmask is the agent's own, and that of its children.
const DefaultUmask = 0o022

// A Spec describes a process to start. It leads a session of its own.
type Spec struct {
	// Program is looked up on Env's PATH. If it is empty, Args[0] is.
	Program string
	Args    []string
	Env     Env
	Dir     string
	User    account.User
	Tag     Tag
	Umask   int
	Stdio   [3]*os.File
	// Terminal makes stdin the controlling terminal.
	Terminal bool
}

// A Child is a process that the agent started.
type Child struct {
	PID int
	// Done is closed when it has ended, after which Status is set.
	Done   chan struct{}
	Status unix.WaitStatus
}

// ExitCode is the status as a shell gives it: 128+n for death by signal n.
func (c *Child) ExitCode() int {
	if c.Status.Signaled() {
		return 128 + int(c.Status.Signal())
	}
	return c.Status.ExitStatus()
}

// Ended reports whether Done is closed.
func (c *Child) Ended() bool {
	select {
	case <-c.Done:
		return true
	default:
		return false
	}
}

// An ExecError says that a program could not be run. Code is what a shell
// would exit with: 127 if there is no such program, and otherwise 126.
type ExecError struct {
	Program string
	Err     error
	Code    int
}

func (e *ExecError) Error() string { return e.Program + ": " + e.Err.Error() }

// A Spawner starts and reaps children. A process has one.
type Spawner struct {
	mu       sync.Mutex
	children map[int]*Child
	crashed  bool
	// Capabilities belong to a thread, so one thread forks every child.
	onThread chan func()
	withheld []uintptr
	// tracer, once there is one, reaps in place of the handler of SIGCHLD.
	tracer  *tracer
	tracing atomic.Bool
}

// NewSpawner makes the calling process the reaper of its descendants.
func NewSpawner() *Spawner {
	s := &Spawner{children: map[int]*Child{}, onThread: make(chan func())}
	unix.Umask(DefaultUmask)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // process 1 is one anyway
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			s.Reap()
		}
	}()
	go func() {
		runtime.LockOSThread()
		for f := range s.onThread {
			f()
		}
	}()
	return s
}

// Reap waits for every child that has ended. That also happens by itself, soon after each end.
func (s *Spawner) Reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.tracer == nil {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if err != nil || pid == 0 {
			return
		}
		s.ended(pid, status)
	}
}

// ended is called with mu held, for any process that has been waited for.
func (s *Spawner) ended(pid int, status unix.WaitStatus) {
	if child := s.children[pid]; child != nil {
		delete(s.children, pid)
		child.Status = status
		close(child.Done)
	}
}

func (s *Spawner) do(f func() error) error {
	result := make(chan error)
	s.onThread <- func() { result <- f() }
	return <-result
}

var capabilities = map[string]uintptr{
	"CHOWN": unix.CAP_CHOWN, "DAC_OVERRIDE": unix.CAP_DAC_OVERRIDE, "FOWNER": unix.CAP_FOWNER,
	"KILL": unix.CAP_KILL, "SETGID": unix.CAP_SETGID, "SETUID": unix.CAP_SETUID,
	"SETPCAP": unix.CAP_SETPCAP, "NET_BIND_SERVICE": unix.CAP_NET_BIND_SERVICE,
	"SYS_ADMIN": unix.CAP_SYS_ADMIN, "SYS_PTRACE": unix.CAP_SYS_PTRACE,
}

// Withhold keeps the named capabilities from all later children, root or not.
func (s *Spawner) Withhold(names []string) error {
	return s.do(func() error {
		for _, name := range names {
			number, known := capabilities[name]
			if !known {
				return fmt.Errorf("unknown capability %s", name)
			}
			if err := unix.Prctl(unix.PR_CAPBSET_DROP, number, 0, 0, 0); err != nil {
				return fmt.Errorf("dropping %s: %w", name, err)
			}
			s.withheld = append(s.withheld, number)
		}
		return nil
	})
}

var errCrashed = errors.New("the machine has crashed")

// SetCrashed with true keeps any process from starting, and with false lets them start again.
func (s *Spawner) SetCrashed(crashed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashed = crashed
}

// Start starts a process. The caller still owns spec.Stdio.
func (s *Spawner) Start(spec Spec) (*Child, error) {
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working folder %s does not exist", spec.Dir)
	}
	name := spec.Program
	if name == "" {
		name = spec.Args[0]
	}
	program := LookPath(name, spec.Env.Get("PATH"), spec.Dir)
	if program == "" {
		return nil, &ExecError{Program: name, Err: fmt.Errorf("not found on PATH (%s)", spec.Env.Get("PATH")), Code: 127}
	}
	credential := &syscall.Credential{Uid: uint32(spec.User.UID), Gid: uint32(spec.User.GID)}
	for _, gid := range spec.User.Groups {
		credential.Groups = append(credential.Groups, uint32(gid))
	}
	attr := &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   spec.Env,
		Files: []uintptr{spec.Stdio[0].Fd(), spec.Stdio[1].Fd(), spec.Stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal, Credential: credential},
	}
	var child *Child
	var err error
	if s.tracing.Load() {
		child, err = s.launch(program, spec, attr)
	} else {
		err = s.do(func() (err error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			child, err = s.fork(program, spec, attr)
			return err
		})
	}
	runtime.KeepAlive(spec.Stdio)
	switch {
	case err == nil:
		return child, nil
	case errors.Is(err, errCrashed), errors.Is(err, errUntraceable):
		return nil, err
	case os.IsNotExist(err):
		return nil, &ExecError{Program: name, Err: err, Code: 127}
	}
	return nil, &ExecError{Program: name, Err: err, Code: 126}
}

// fork is called with mu held, or a child that ends at once would be reaped
// before it is known.
func (s *Spawner) fork(program string, spec Spec, attr *syscall.ProcAttr) (*Child, error) {
	if s.crashed {
		return nil, errCrashed
	}
	defer unix.Umask(unix.Umask(spec.Umask))
	defer spec.Tag.apply()()
	pid, err := syscall.ForkExec(program, spec.Args, attr)
	// The child changed its user while it shared our memory, at which the kernel
	// closed /proc/1/fd to root. Images log through it.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	s.children[pid] = &Child{PID: pid, Done: make(chan struct{})}
	return s.children[pid], nil
}

// LookPath finds a program as execvp would from dir, or returns "".
func LookPath(name, searchPath, dir string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for folder := range strings.SplitSeq(searchPath, ":") {
		if !path.IsAbs(folder) {
			folder = path.Join(dir, folder)
		}
		if info, err := os.Stat(path.Join(folder, name)); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path.Join(folder, name)
		}
	}
	return ""
}
