//go:build linux

package watch

import (
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
)

// adminCalls are the system calls that the daemon's default seccomp profile allows only in
// a container that has SYS_ADMIN.
var adminCalls = []numbers{
	{321, 357, 280, 386},   // bpf
	{300, 338, 262, 367},   // fanotify_init
	{431, 431, 431, 431},   // fsconfig
	{432, 432, 432, 432},   // fsmount
	{430, 430, 430, 430},   // fsopen
	{433, 433, 433, 433},   // fspick
	{212, 253, 18, 249},    // lookup_dcookie
	{459, 459, 459, 459},   // lsm_get_self_attr
	{461, 461, 461, 461},   // lsm_list_modules
	{460, 460, 460, 460},   // lsm_set_self_attr
	{165, 21, 40, 21},      // mount
	{442, 442, 442, 442},   // mount_setattr
	{429, 429, 429, 429},   // move_mount
	{428, 428, 428, 428},   // open_tree
	{467, 467, 467, 467},   // open_tree_attr
	{298, 336, 241, 364},   // perf_event_open
	{179, 131, 60, 131},    // quotactl
	{443, 443, 443, 443},   // quotactl_fd
	{171, 121, 162, 121},   // setdomainname
	{170, 74, 161, 74},     // sethostname
	{308, 346, 268, 375},   // setns
	{103, 103, 116, 103},   // syslog
	{none, 22, none, none}, // umount
	{166, 52, 39, 52},      // umount2
	{272, 310, 97, 337},    // unshare
}

var (
	clone  = numbers{56, 120, 220, 120}
	clone3 = numbers{435, 435, 435, 435}
)

const newNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
	unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// confine makes the agent and its descendants fail the calls that the daemon's seccomp profile would refuse without
// SYS_ADMIN. Dropping the capability is not enough, since creating a user namespace needs no capability.
func confine() error {
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != unix.SECCOMP_MODE_FILTER {
		return nil // this daemon applies no profile
	}
	const refuse, lack = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM), unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	return perABI(func(a abi) proc.Filter {
		f := proc.Filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^uint32(x32Bit)}}
		for _, call := range adminCalls {
			f = append(f, onCall(a, call, answer(refuse))...)
		}
		f = append(f, onCall(a, clone3, answer(lack))...)
		return append(f, onCall(a, clone,
			load(firstArgument), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: newNamespaces, Jf: 1},
			answer(refuse), answer(unix.SECCOMP_RET_ALLOW))...)
	}).Install(unix.SECCOMP_FILTER_FLAG_TSYNC)
}
