//go:build linux

package watch

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
)

// An operand reads one path argument of a stopped system call, and makes it absolute. It returns "" if the call has no
// path there, or if the kernel could not read the path either.
type operand func(proc.Call) string

type callKey struct {
	arch   uint32
	number uint64
}

var callsByNumber = sync.OnceValue(func() map[callKey]pathCall {
	index := map[callKey]pathCall{}
	for _, a := range abis {
		for _, call := range pathCalls {
			if n := call.numbers[a.column]; n != none {
				index[callKey{a.arch, uint64(n)}] = call
			}
		}
	}
	return index
})

// decode returns a call's name and its paths, which are absolute but not clean.
func decode(c proc.Call) (name string, paths []string) {
	call := callsByNumber()[callKey{c.Arch, c.Number}]
	for _, a := range abis {
		if a.arch != c.Arch || !a.narrow {
			continue
		}
		for i, arg := range c.Args {
			c.Args[i] = uint64(uint32(arg))
		}
		if int(c.Number) == socketcall[a.column] {
			call, c = unpackSocketcall(c)
		}
	}
	for _, read := range call.operands {
		if p := read(c); p != "" {
			paths = append(paths, p)
		}
	}
	return call.name, paths
}

// unpackSocketcall gives the call that a socketcall stands for, with its arguments.
func unpackSocketcall(c proc.Call) (pathCall, proc.Call) {
	const bind, connect, argumentsSize = 2, 3, 3 * 4
	name, takesPath := map[uint64]string{bind: "bind", connect: "connect"}[c.Args[0]]
	if !takesPath {
		return pathCall{}, c
	}
	packed := readMemory(c.Thread, c.Args[1], argumentsSize)
	c.Args = [6]uint64{}
	for i := range len(packed) / 4 {
		c.Args[i] = uint64(binary.NativeEndian.Uint32(packed[4*i:]))
	}
	return pathCall{name: name, operands: []operand{socketAddress}}, c
}

// plain reads a path in argument i, relative to the working folder.
func plain(i int) operand {
	return func(c proc.Call) string { return absolute(c.Thread, unix.AT_FDCWD, readPath(c.Thread, c.Args[i])) }
}

// at reads a folder descriptor in argument i, and a path relative to that folder in the next argument.
func at(i int) operand {
	return func(c proc.Call) string { return absolute(c.Thread, int32(c.Args[i]), readPath(c.Thread, c.Args[i+1])) }
}

// openHow reads the path of openat2, which with RESOLVE_IN_ROOT treats its folder as the root.
func openHow(c proc.Call) string {
	const resolveOffset = 16
	name, resolve := readPath(c.Thread, c.Args[1]), readMemory(c.Thread, c.Args[2]+resolveOffset, 8)
	if name != "" && len(resolve) == 8 && binary.NativeEndian.Uint64(resolve)&unix.RESOLVE_IN_ROOT != 0 {
		name = "." + path.Clean("/"+name)
	}
	return absolute(c.Thread, int32(c.Args[0]), name)
}

// socketAddress reads the path of a Unix socket. An abstract socket has no path.
func socketAddress(c proc.Call) string {
	const familySize = 2
	address := readMemory(c.Thread, c.Args[1], int(min(uint32(c.Args[2]), unix.SizeofSockaddrUnix)))
	if len(address) <= familySize || binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return ""
	}
	name, _, _ := bytes.Cut(address[familySize:], []byte{0})
	return absolute(c.Thread, unix.AT_FDCWD, string(name))
}

func absolute(thread int, folder int32, name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	link := "/cwd"
	if folder != unix.AT_FDCWD {
		link = "/fd/" + strconv.Itoa(int(folder))
	}
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(thread) + link)
	if !path.IsAbs(dir) { // the descriptor is closed, or is not a folder
		return ""
	}
	return dir + "/" + name
}

// readPath reads a path in pieces that never cross a page boundary, since the next page may not be mapped.
func readPath(thread int, address uint64) string {
	const piece = 512
	var name []byte
	for len(name) < unix.PathMax {
		data := readMemory(thread, address, int(piece-address%piece))
		if len(data) == 0 {
			break
		}
		text, _, ended := bytes.Cut(data, []byte{0})
		name = append(name, text...)
		if ended {
			return string(name)
		}
		address += uint64(len(data))
	}
	return ""
}

// readMemory returns as much as can be read.
func readMemory(thread int, address uint64, size int) []byte {
	if size == 0 || address == 0 {
		return nil
	}
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	n, err := unix.ProcessVMReadv(thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err != nil {
		return nil
	}
	return data[:n]
}
