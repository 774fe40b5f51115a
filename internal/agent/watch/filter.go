//go:build linux

package watch

import (
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
)

// Offsets in the kernel's struct seccomp_data.
const callNumber, callArch, firstArgument = 0, 4, 16

// x32Bit marks the numbers of the x32 ABI, whose arch is that of amd64.
const x32Bit = 1 << 30

// stopAtPaths stops a thread for its tracer at each call that takes a path.
func stopAtPaths() proc.Filter {
	return perABI(func(a abi) proc.Filter {
		f := onCall(a, socketcall, answer(unix.SECCOMP_RET_TRACE))
		for _, call := range pathCalls {
			f = append(f, onCall(a, call.numbers, answer(unix.SECCOMP_RET_TRACE))...)
		}
		return f
	})
}

// perABI joins the rules for each ABI into one filter. The rules start with the call number loaded. A call that no rule
// handles is allowed.
func perABI(rules func(abi) proc.Filter) proc.Filter {
	f := proc.Filter{load(callArch)}
	for _, a := range abis {
		body := append(append(proc.Filter{load(callNumber)}, rules(a)...), answer(unix.SECCOMP_RET_ALLOW))
		f = append(f,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: a.arch, Jt: 1},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(body))})
		f = append(f, body...)
	}
	return append(f, answer(unix.SECCOMP_RET_ALLOW))
}

// onCall returns instructions that run then for one system call. then must end by returning an action.
func onCall(a abi, call numbers, then ...unix.SockFilter) proc.Filter {
	if call[a.column] == none {
		return nil
	}
	return append(proc.Filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(call[a.column]), Jf: uint8(len(then))}}, then...)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
