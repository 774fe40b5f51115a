//go:build linux

package proc

import (
	"errors"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Filter is a seccomp program.
type Filter []unix.SockFilter

// Install applies the filter to the calling thread and all that it starts. That
// takes SYS_ADMIN, or a thread that has given up gaining privileges.
func (f Filter) Install(flags uintptr) error {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	} else if thread != 0 {
		return errors.New("another thread has a filter of its own")
	}
	return nil
}

// A capabilitySet holds those of one thread.
type capabilitySet struct {
	header unix.CapUserHeader
	data   [2]unix.CapUserData
}

func ownCapabilities() (*capabilitySet, error) {
	c := &capabilitySet{header: unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}}
	return c, unix.Capget(&c.header, &c.data[0])
}

func (c *capabilitySet) has(number uintptr) bool {
	return c.data[number/32].Effective&(1<<(number%32)) != 0
}

func (c *capabilitySet) remove(number uintptr) {
	d, bit := &c.data[number/32], uint32(1)<<(number%32)
	d.Effective, d.Permitted, d.Inheritable = d.Effective&^bit, d.Permitted&^bit, d.Inheritable&^bit
}

// dropForChildren keeps capabilities from the programs that this thread goes on to run.
func dropForChildren(numbers []uintptr) error {
	c, err := ownCapabilities()
	for _, number := range numbers {
		err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, number, 0, 0, 0))
		c.data[number/32].Inheritable &^= 1 << (number % 32)
	}
	return errors.Join(err, unix.Capset(&c.header, &c.data[0]))
}

// keepToThisThread takes the capabilities for tracing, where they are withheld,
// from all other threads. Root may open /proc/1/fd/1, as images do to reach the
// log, only if the agent's first thread has no capability that root lacks.
// The caller must be locked to another thread, and start no process from it.
func keepToThisThread(withheld []uintptr) error {
	c, err := ownCapabilities()
	if err != nil {
		return err
	}
	for _, number := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE} {
		if slices.Contains(withheld, number) {
			c.remove(number)
		}
	}
	// Go can make a call on every thread, but not on a chosen one. So here the
	// call is made to succeed and do nothing.
	exempt := Filter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CAPSET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), exempt.Install(0)); err != nil {
		return err
	}
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&c.header)), uintptr(unsafe.Pointer(&c.data[0])), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// onSpareThread runs f in a new goroutine, locked for good to a thread that is
// not the process's first.
func onSpareThread(f func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			onSpareThread(f) // which cannot get this thread while it is held
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		f()
	}()
	<-locked
}
