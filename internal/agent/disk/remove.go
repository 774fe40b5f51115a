//go:build linux

package disk

import (
	"cmp"
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

var errTooMany = errors.New("it holds too many new files to remove them in place")

// A remover removes trees, up to a number of entries in all.
type remover struct{ budget int }

// remove removes the entry with that name in dir, and all that it holds. It goes on after a failure, and returns the first.
//
// A folder is entered only after rmdir has refused it for not being empty. For a mount point the kernel
// answers EBUSY before it looks inside, which tells a bind from the volume above it where device numbers do not.
func (r *remover) remove(dir int, name string) error {
	if r.budget--; r.budget < 0 {
		return errTooMany
	}
	err := unix.Unlinkat(dir, name, 0)
	if errors.Is(err, unix.EISDIR) {
		err = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	}
	if errors.Is(err, unix.ENOTEMPTY) {
		var below int
		if below, err = openAt(dir, name, unix.O_DIRECTORY); err == nil {
			err = cmp.Or(r.empty(below), unix.Close(below), unix.Unlinkat(dir, name, unix.AT_REMOVEDIR))
		}
	}
	if errors.Is(err, unix.ENOENT) { // another machine that has the same volume was quicker
		return nil
	}
	return err
}

func (r *remover) empty(dir int) error {
	names, first := readNames(dir)
	for _, name := range names {
		first = cmp.Or(first, r.remove(dir, name))
	}
	return first
}

// Empty removes all that it can from an open folder. Whatever is mounted below that
// stays, with the folders that lead to it, since it may be a volume or the host's.
func Empty(dir *os.File) {
	r := remover{budget: math.MaxInt}
	_ = r.empty(int(dir.Fd()))
}
