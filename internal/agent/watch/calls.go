//go:build linux

package watch

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// An abi is a system call convention, with its own system call numbers.
type abi struct {
	arch   uint32
	column int
	// narrow is true if arguments have 32 bits.
	narrow bool
}

// abis lists the ABIs that a program can use on this architecture.
var abis = map[string][]abi{
	"amd64": {{unix.AUDIT_ARCH_X86_64, 0, false}, {unix.AUDIT_ARCH_I386, 1, true}},
	"arm64": {{unix.AUDIT_ARCH_AARCH64, 2, false}, {unix.AUDIT_ARCH_ARM, 3, true}},
}[runtime.GOARCH]

// numbers holds one system call's numbers on amd64, 32-bit x86, arm64 and 32-bit Arm.
type numbers [4]int

const none = -1

// A pathCall is a system call that looks up paths.
type pathCall struct {
	name     string
	numbers  numbers
	operands []operand
}

// socketcall is how older 32-bit x86 programs make bind and connect.
var socketcall = numbers{none, 102, none, none}

// pathCalls leaves out the target of a new symbolic link, which is only text.
var pathCalls = []pathCall{
	{"open", numbers{2, 5, none, 5}, []operand{plain(0)}},
	{"creat", numbers{85, 8, none, 8}, []operand{plain(0)}},
	{"stat", numbers{4, 106, none, 106}, []operand{plain(0)}},
	{"lstat", numbers{6, 107, none, 107}, []operand{plain(0)}},
	{"oldstat", numbers{none, 18, none, none}, []operand{plain(0)}},
	{"oldlstat", numbers{none, 84, none, none}, []operand{plain(0)}},
	{"stat64", numbers{none, 195, none, 195}, []operand{plain(0)}},
	{"lstat64", numbers{none, 196, none, 196}, []operand{plain(0)}},
	{"statfs", numbers{137, 99, 43, 99}, []operand{plain(0)}},
	{"statfs64", numbers{none, 268, none, 266}, []operand{plain(0)}},
	{"access", numbers{21, 33, none, 33}, []operand{plain(0)}},
	{"readlink", numbers{89, 85, none, 85}, []operand{plain(0)}},
	{"execve", numbers{59, 11, 221, 11}, []operand{plain(0)}},
	{"uselib", numbers{134, 86, none, 86}, []operand{plain(0)}},
	{"chdir", numbers{80, 12, 49, 12}, []operand{plain(0)}},
	{"chroot", numbers{161, 61, 51, 61}, []operand{plain(0)}},
	{"mkdir", numbers{83, 39, none, 39}, []operand{plain(0)}},
	{"rmdir", numbers{84, 40, none, 40}, []operand{plain(0)}},
	{"mknod", numbers{133, 14, none, 14}, []operand{plain(0)}},
	{"unlink", numbers{87, 10, none, 10}, []operand{plain(0)}},
	{"truncate", numbers{76, 92, 45, 92}, []operand{plain(0)}},
	{"truncate64", numbers{none, 193, none, 193}, []operand{plain(0)}},
	{"chmod", numbers{90, 15, none, 15}, []operand{plain(0)}},
	{"chown", numbers{92, 182, none, 182}, []operand{plain(0)}},
	{"lchown", numbers{94, 16, none, 16}, []operand{plain(0)}},
	{"chown32", numbers{none, 212, none, 212}, []operand{plain(0)}},
	{"lchown32", numbers{none, 198, none, 198}, []operand{plain(0)}},
	{"utime", numbers{132, 30, none, none}, []operand{plain(0)}},
	{"utimes", numbers{235, 271, none, 269}, []operand{plain(0)}},
	{"setxattr", numbers{188, 226, 5, 226}, []operand{plain(0)}},
	{"lsetxattr", numbers{189, 227, 6, 227}, []operand{plain(0)}},
	{"getxattr", numbers{191, 229, 8, 229}, []operand{plain(0)}},
	{"lgetxattr", numbers{192, 230, 9, 230}, []operand{plain(0)}},
	{"listxattr", numbers{194, 232, 11, 232}, []operand{plain(0)}},
	{"llistxattr", numbers{195, 233, 12, 233}, []operand{plain(0)}},
	{"removexattr", numbers{197, 235, 14, 235}, []operand{plain(0)}},
	{"lremovexattr", numbers{198, 236, 15, 236}, []operand{plain(0)}},
	{"acct", numbers{163, 51, 89, 51}, []operand{plain(0)}},
	{"swapon", numbers{167, 87, 224, 87}, []operand{plain(0)}},
	{"swapoff", numbers{168, 115, 225, 115}, []operand{plain(0)}},
	{"umount", numbers{none, 22, none, none}, []operand{plain(0)}},
	{"umount2", numbers{166, 52, 39, 52}, []operand{plain(0)}},
	{"symlink", numbers{88, 83, none, 83}, []operand{plain(1)}},
	{"inotify_add_watch", numbers{254, 292, 27, 317}, []operand{plain(1)}},
	{"quotactl", numbers{179, 131, 60, 131}, []operand{plain(1)}},
	{"rename", numbers{82, 38, none, 38}, []operand{plain(0), plain(1)}},
	{"link", numbers{86, 9, none, 9}, []operand{plain(0), plain(1)}},
	{"mount", numbers{165, 21, 40, 21}, []operand{plain(0), plain(1)}},
	{"pivot_root", numbers{155, 217, 41, 218}, []operand{plain(0), plain(1)}},
	{"openat", numbers{257, 295, 56, 322}, []operand{at(0)}},
	{"newfstatat", numbers{262, none, 79, none}, []operand{at(0)}},
	{"fstatat64", numbers{none, 300, none, 327}, []operand{at(0)}},
	{"statx", numbers{332, 383, 291, 397}, []operand{at(0)}},
	{"faccessat", numbers{269, 307, 48, 334}, []operand{at(0)}},
	{"faccessat2", numbers{439, 439, 439, 439}, []operand{at(0)}},
	{"readlinkat", numbers{267, 305, 78, 332}, []operand{at(0)}},
	{"execveat", numbers{322, 358, 281, 387}, []operand{at(0)}},
	{"mkdirat", numbers{258, 296, 34, 323}, []operand{at(0)}},
	{"mknodat", numbers{259, 297, 33, 324}, []operand{at(0)}},
	{"unlinkat", numbers{263, 301, 35, 328}, []operand{at(0)}},
	{"fchmodat", numbers{268, 306, 53, 333}, []operand{at(0)}},
	{"fchmodat2", numbers{452, 452, 452, 452}, []operand{at(0)}},
	{"fchownat", numbers{260, 298, 54, 325}, []operand{at(0)}},
	{"futimesat", numbers{261, 299, none, 326}, []operand{at(0)}},
	{"utimensat", numbers{280, 320, 88, 348}, []operand{at(0)}},
	{"utimensat_time64", numbers{none, 412, none, 412}, []operand{at(0)}},
	{"name_to_handle_at", numbers{303, 341, 264, 370}, []operand{at(0)}},
	{"setxattrat", numbers{463, 463, 463, 463}, []operand{at(0)}},
	{"getxattrat", numbers{464, 464, 464, 464}, []operand{at(0)}},
	{"listxattrat", numbers{465, 465, 465, 465}, []operand{at(0)}},
	{"removexattrat", numbers{466, 466, 466, 466}, []operand{at(0)}},
	{"file_getattr", numbers{468, 468, 468, 468}, []operand{at(0)}},
	{"file_setattr", numbers{469, 469, 469, 469}, []operand{at(0)}},
	{"open_tree", numbers{428, 428, 428, 428}, []operand{at(0)}},
	{"open_tree_attr", numbers{467, 467, 467, 467}, []operand{at(0)}},
	{"fspick", numbers{433, 433, 433, 433}, []operand{at(0)}},
	{"mount_setattr", numbers{442, 442, 442, 442}, []operand{at(0)}},
	{"symlinkat", numbers{266, 304, 36, 331}, []operand{at(1)}},
	{"renameat", numbers{264, 302, 38, 329}, []operand{at(0), at(2)}},
	{"renameat2", numbers{316, 353, 276, 382}, []operand{at(0), at(2)}},
	{"linkat", numbers{265, 303, 37, 330}, []operand{at(0), at(2)}},
	{"move_mount", numbers{429, 429, 429, 429}, []operand{at(0), at(2)}},
	{"openat2", numbers{437, 437, 437, 437}, []operand{openHow}},
	{"bind", numbers{49, 361, 200, 282}, []operand{socketAddress}},
	{"connect", numbers{42, 362, 203, 283}, []operand{socketAddress}},
	{"fanotify_mark", numbers{301, none, 263, none}, []operand{at(3)}},
	{"fanotify_mark", numbers{none, 339, none, 368}, []operand{at(4)}},
}
