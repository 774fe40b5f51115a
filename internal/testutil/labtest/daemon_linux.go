package labtest

import "syscall"

// detached keeps a process from the signals that end the test's job. As a host
// it is process 1 of new namespaces.
func detached(asHost bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if asHost {
		attr.Cloneflags = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID
	}
	return attr
}
