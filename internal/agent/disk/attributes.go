//go:build linux

package disk

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// settableFlags are the flags of an inode that chattr(1) can change. A file system changes some others by itself.
const settableFlags = 0x000380ff | 0x00800000 | 0x20000000 | 0x40000000

// attributes describes an open file's extended attributes, which include its access control lists, and its flags.
// A file system that lacks either has none.
func attributes(fd int) string {
	var b strings.Builder
	if flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS); err == nil && flags&settableFlags != 0 {
		fmt.Fprintf(&b, "flags=%x ", flags&settableFlags)
	}
	list := readSized(func(p []byte) (int, error) { return unix.Flistxattr(fd, p) })
	for _, name := range slices.Sorted(strings.SplitSeq(list, "\x00")) {
		if name != "" {
			fmt.Fprintf(&b, "%q=%q ", name, readSized(func(p []byte) (int, error) { return unix.Fgetxattr(fd, name, p) }))
		}
	}
	return b.String()
}

// readSized makes a system call that returns the size of its result when it is given no room.
func readSized(call func([]byte) (int, error)) string {
	size, _ := call(nil)
	if size <= 0 {
		return ""
	}
	data := make([]byte, size)
	size, err := call(data)
	if err != nil {
		return err.Error() // which is equal to no real value
	}
	return string(data[:size])
}
