package account

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

// Do calls f with the user's permissions, on a locked OS thread. The process must run as root.
func (u User) Do(f func() error) error {
	runtime.LockOSThread()
	groups, err := unix.Getgroups()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	err = cmp.Or(unix.Setgroups(u.Groups), setEffective(unix.SYS_SETRESGID, u.GID), setEffective(unix.SYS_SETRESUID, u.UID))
	if err == nil {
		err = f()
	}
	// If root's permissions cannot be restored, the thread stays locked so that no other goroutine uses it.
	if cmp.Or(setEffective(unix.SYS_SETRESUID, 0), setEffective(unix.SYS_SETRESGID, 0), unix.Setgroups(groups)) == nil {
		runtime.UnlockOSThread()
	}
	// Changing IDs made the kernel deny access to /proc/1/fd, which images use for logging. Allow it again.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	return err
}

// setEffective changes an effective ID for this thread only, as unix.Setgroups does. unix.Setresuid would change all threads.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
