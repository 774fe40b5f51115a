//go:build linux

package proc

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Call is a system call that a thread is about to make.
type Call struct {
	Thread int
	// Arch, an AUDIT_ARCH value, says whose Number it is.
	Arch   uint32
	Number uint64
	Args   [6]uint64
}

// A tracer is the one thread that waits for processes, and resumes those that stop.
type tracer struct {
	spawner *Spawner
	// self is the path of this program.
	self string
	// filter is nil if threads stop at every call.
	filter  Filter
	observe func(Call)
	// unseized holds the launchers that wait to be seized. The spawner's mu guards it.
	unseized map[int]chan<- error
	forked   chan struct{}
}

const (
	traceOptions = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACESYSGOOD
	// callStop is the signal of a stop at a call's entry or exit.
	callStop = unix.SIGTRAP | 0x80
	// idleInterval is how often a tracer with no children looks for orphans, which
	// only a process that entered from outside can then leave.
	idleInterval = time.Second
)

// Trace has observe called before the system calls of all later children and
// their descendants. It is called on a thread that may read their memory, and
// nothing is resumed or reaped until it returns. Trace may be called once,
// after Withhold and before Start.
//
// With SYS_ADMIN, threads stop only where filter returns SECCOMP_RET_TRACE.
// Without it they stop at every call, since a filter would then take
// no_new_privs, under which setuid programs such as sudo fail.
func (s *Spawner) Trace(filter Filter, observe func(Call)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	own, err := ownCapabilities()
	if err != nil {
		return err
	}
	if !own.has(unix.CAP_SYS_PTRACE) {
		return errors.New("the container was not given SYS_PTRACE")
	}
	t := &tracer{spawner: s, self: self, observe: observe, unseized: map[int]chan<- error{}, forked: make(chan struct{}, 1)}
	if own.has(unix.CAP_SYS_ADMIN) {
		t.filter = filter
	}
	ready := make(chan error)
	onSpareThread(func() {
		if err := keepToThisThread(s.withheld); err != nil {
			ready <- fmt.Errorf("dropping capabilities: %w", err)
			return
		}
		s.mu.Lock()
		s.tracer = t
		s.mu.Unlock()
		s.tracing.Store(true)
		discardChildSignals()
		ready <- nil
		t.run()
	})
	return <-ready
}

// StopTracing lets later children run untraced.
func (s *Spawner) StopTracing() { s.tracing.Store(false) }

// discardChildSignals spares the agent a signal at every stop. It sets the
// default action, which os/signal cannot. Ignoring would lose exit statuses.
func discardChildSignals() {
	var action [4]uint64
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
}

// expect has a new launcher seized. The result comes once it has been, or has
// ended. The spawner's mu must be held.
func (t *tracer) expect(pid int) <-chan error {
	seized := make(chan error, 1)
	t.unseized[pid] = seized
	// Only the tracer's thread can seize, and a child's stop is what wakes it.
	_ = unix.Kill(pid, unix.SIGSTOP)
	select {
	case t.forked <- struct{}{}:
	default:
	}
	return seized
}

func (t *tracer) run() {
	for {
		var status unix.WaitStatus
		switch thread, err := unix.Wait4(-1, &status, unix.WALL|unix.WUNTRACED, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			select {
			case <-t.forked:
			case <-time.After(idleInterval):
			}
		case !t.handleEndOrLaunch(thread, status):
			t.resume(thread, status)
		}
	}
}

// handleEndOrLaunch deals with an end, or a launcher's first stop, and reports whether it was one.
func (t *tracer) handleEndOrLaunch(pid int, status unix.WaitStatus) bool {
	t.spawner.mu.Lock()
	defer t.spawner.mu.Unlock()
	seized, isNew := t.unseized[pid]
	ended := status.Exited() || status.Signaled()
	var err error
	if ended {
		t.spawner.ended(pid, status)
	} else if isNew {
		err = t.seize(pid)
	}
	if isNew {
		delete(t.unseized, pid)
		seized <- err
	}
	return ended || isNew
}

func (t *tracer) seize(pid int) error {
	options := uintptr(traceOptions)
	if t.filter != nil {
		options |= unix.PTRACE_O_TRACESECCOMP
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, options); err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		return err
	}
	return unix.Kill(pid, unix.SIGCONT)
}

// resume lets a stopped thread do what it would have done untraced.
func (t *tracer) resume(thread int, status unix.WaitStatus) {
	request, deliver := unix.PTRACE_CONT, unix.Signal(0)
	if t.filter == nil {
		request = unix.PTRACE_SYSCALL
	}
	switch signal, event := unix.Signal(status>>8&0xff), status>>16; {
	case event == unix.PTRACE_EVENT_SECCOMP, signal == callStop:
		if call, entering := readCall(thread); entering {
			t.observe(call)
		}
	case event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP:
		request = unix.PTRACE_LISTEN // job control has stopped it, until SIGCONT
	case event == 0:
		deliver = signal
	}
	_ = ptrace(request, thread, uintptr(deliver)) // it may have been killed meanwhile
}

func readCall(thread int) (Call, bool) {
	// The kernel's struct ptrace_syscall_info, as far as entry and seccomp stops agree.
	var info struct {
		op     uint8
		_      [3]uint8
		arch   uint32
		_      [2]uint64
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info),
		uintptr(unsafe.Pointer(&info)), 0, 0)
	entering := errno == 0 && (info.op == unix.PTRACE_SYSCALL_INFO_SECCOMP || info.op == unix.PTRACE_SYSCALL_INFO_ENTRY)
	return Call{Thread: thread, Arch: info.arch, Number: info.number, Args: info.args}, entering
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
