//go:build linux

package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A traced child begins as a launcher: this program again, still root, which
// waits until it has been seized and then turns into what was asked for. Go runs
// no code of ours between fork and exec, where that would otherwise be done.
const (
	launchCommand = "launch-traced"
	// launchSocket carries a launchRequest in and, unless the exec closes it, a
	// launchFailure out.
	launchSocket = 3
)

type launchRequest struct {
	Program, Dir string
	Args, Env    []string
	Credential   syscall.Credential
	Filter       Filter
	Withheld     []uintptr
}

// A launchFailure has an Errno if it would have happened with no tracing too.
type launchFailure struct {
	Errno   syscall.Errno
	Message string
}

var errUntraceable = errors.New("a process cannot be traced")

// Only while packages are initialised is Go sure to be on the first thread,
// which is the one that is seized.
func init() {
	if len(os.Args) != 2 || os.Args[1] != launchCommand {
		return
	}
	unix.CloseOnExec(launchSocket)
	agent := os.NewFile(launchSocket, "agent")
	var order launchRequest
	if gob.NewDecoder(agent).Decode(&order) == nil {
		_ = gob.NewEncoder(agent).Encode(order.execute()) // fails only if the agent has gone
	}
	os.Exit(1)
}

// execute returns only if it fails.
func (o *launchRequest) execute() launchFailure {
	if len(o.Filter) > 0 {
		if err := o.Filter.Install(0); err != nil {
			return launchFailure{Message: "seccomp: " + err.Error()}
		}
	}
	if err := dropForChildren(o.Withheld); err != nil {
		return launchFailure{Message: "dropping capabilities: " + err.Error()}
	}
	var groups []int
	for _, gid := range o.Credential.Groups {
		groups = append(groups, int(gid))
	}
	var failure launchFailure
	for _, step := range []func() error{
		func() error { return syscall.Setgroups(groups) },
		func() error { return syscall.Setgid(int(o.Credential.Gid)) },
		func() error { return syscall.Setuid(int(o.Credential.Uid)) },
		func() error { return syscall.Chdir(o.Dir) },
		func() error { return syscall.Exec(o.Program, o.Args, o.Env) },
	} {
		if errors.As(step(), &failure.Errno) {
			break
		}
	}
	return failure
}

// launch starts a traced child, and returns once that runs the program or has
// been killed. It forks on the caller's thread, whose bounding set is whole.
func (s *Spawner) launch(program string, spec Spec, attr *syscall.ProcAttr) (*Child, error) {
	order := launchRequest{
		Program: program, Dir: attr.Dir, Args: spec.Args, Env: attr.Env,
		Credential: *attr.Sys.Credential, Filter: s.tracer.filter, Withheld: s.withheld,
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	launcher := os.NewFile(uintptr(ends[0]), "launcher")
	defer launcher.Close()
	spec.Args = []string{s.tracer.self, launchCommand}
	attr.Dir, attr.Env, attr.Sys.Credential = "/", []string{"GOMAXPROCS=1"}, nil
	attr.Files = append(attr.Files, uintptr(ends[1]))

	var seized <-chan error
	s.mu.Lock()
	child, err := s.fork(s.tracer.self, spec, attr)
	if err == nil {
		seized = s.tracer.expect(child.PID)
	}
	s.mu.Unlock()
	_ = unix.Close(ends[1])
	if err != nil {
		return nil, err
	}
	if err := <-seized; err != nil {
		return nil, fmt.Errorf("%w: ptrace: %w", errUntraceable, err)
	}
	var failure launchFailure
	if gob.NewEncoder(launcher).Encode(order) != nil || gob.NewDecoder(launcher).Decode(&failure) != nil {
		return child, nil
	}
	<-child.Done
	if failure.Errno != 0 {
		return nil, failure.Errno
	}
	return nil, fmt.Errorf("%w: %s", errUntraceable, failure.Message)
}
