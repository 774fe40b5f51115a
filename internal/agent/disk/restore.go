//go:build linux

package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxRemoved bounds the new files that are removed one by one. Beyond about this many, a new container is quicker.
const maxRemoved = 5000

var (
	errChanged = errors.New("was changed")
	errRemoved = errors.New("was removed")
)

// A restorer does one restore.
type restorer struct {
	remover
	// folders holds the names on the way from the root of a mount to the present folder.
	folders []string
	first   error
}

// Restore removes what has been added, writes the saved files again, and gives each folder its mode, owner and time.
// It returns nil only if the disk is then as the snapshot has it. Otherwise its error names the first path that is not.
// The mounts must be those that the snapshot was taken of, and no process may be running.
func (s *Snapshot) Restore() error {
	r := restorer{remover: remover{budget: maxRemoved}}
	for _, root := range s.Mounts {
		r.restore(unix.AT_FDCWD, root)
	}
	return r.first
}

// note records a failure at an entry of the present folder.
func (r *restorer) note(name string, err error) {
	if err == nil || r.first != nil {
		return
	}
	full := path.Join(path.Join(r.folders...), name)
	if errors.Is(err, errChanged) || errors.Is(err, errRemoved) {
		r.first = fmt.Errorf("%s %w", full, err)
	} else {
		r.first = fmt.Errorf("%s cannot be restored: %w", full, err)
	}
}

func (r *restorer) restore(dir int, e *Entry) {
	now, err := statusAt(dir, e.Name)
	switch kind := e.Status.kind(); {
	case e.Saved && dir == unix.AT_FDCWD:
		// This file is a mount, such as /etc/hosts. The daemon gives it a new ctime whenever it starts a container that shares it.
		if err != nil || !sameAccess(now, e.Status) || now.Modified != e.Status.Modified || !e.hasSavedContent(dir) {
			r.note(e.Name, errChanged)
		}
	case e.Saved:
		if err != nil || now != e.Status || !e.hasSavedContent(dir) {
			r.note(e.Name, r.rewrite(dir, e))
		}
	case errors.Is(err, unix.ENOENT):
		r.note(e.Name, errRemoved)
	case err != nil:
		r.note(e.Name, err)
	case kind == unix.S_IFDIR && now.kind() == kind:
		r.note(e.Name, r.restoreFolder(dir, e, now))
	case kind == unix.S_IFCHR: // which has no content, and whose times change with use
		if !sameAccess(now, e.Status) || now.Device != e.Status.Device {
			r.note(e.Name, errChanged)
		}
	case now != e.Status:
		r.note(e.Name, errChanged)
	}
}

func sameAccess(a, b Status) bool { return a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID }

// restoreFolder cannot go by ctime alone, because that changes for good with the first entry that is added.
// It compares all that a folder has: its entries, attributes, mode, owner and mtime.
func (r *restorer) restoreFolder(parent int, e *Entry, now Status) error {
	if now == e.Status && len(e.Entries) == 0 {
		return nil
	}
	dir, err := openAt(parent, e.Name, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	r.folders = append(r.folders, e.Name)
	defer func() { r.folders = r.folders[:len(r.folders)-1] }()
	if now != e.Status {
		r.removeAdded(dir, e)
	}
	for _, child := range e.Entries {
		if !child.IsMount {
			r.restore(dir, child)
		}
	}
	if now == e.Status && !slices.ContainsFunc(e.Entries, func(child *Entry) bool { return child.Saved }) {
		return nil
	}
	if err := setStatus(parent, e); err != nil {
		return err
	}
	if attributes(dir) != e.Attributes {
		return errChanged
	}
	return nil
}

// removeAdded removes what the folder has beyond its entries in the snapshot, and lists it again to be sure.
func (r *restorer) removeAdded(dir int, e *Entry) {
	added := r.added(dir, e)
	for _, name := range added {
		r.note(name, r.remove(dir, name))
	}
	if len(added) > 0 {
		for _, name := range r.added(dir, e) {
			r.note(name, errors.New("it is still there after its removal"))
		}
	}
}

func (r *restorer) added(dir int, e *Entry) []string {
	names, err := readNames(dir)
	r.note(".", err)
	return slices.DeleteFunc(names, func(name string) bool {
		_, known := slices.BinarySearchFunc(e.Entries, name, func(child *Entry, name string) int { return strings.Compare(child.Name, name) })
		return known
	})
}

// hasSavedContent reports whether an entry of the right kind holds what was saved of it.
func (e *Entry) hasSavedContent(dir int) bool {
	if e.Status.kind() == unix.S_IFLNK { // whose target cannot change
		return true
	}
	content, attrs, err := readFile(dir, e.Name)
	return err == nil && bytes.Equal(content, e.Content) && attrs == e.Attributes
}

// rewrite makes a saved file or link anew, so that it keeps nothing of what is there now.
func (r *restorer) rewrite(dir int, e *Entry) error {
	if err := r.remove(dir, e.Name); err != nil {
		return err
	}
	if e.Status.kind() == unix.S_IFLNK {
		return cmp.Or(unix.Symlinkat(string(e.Content), dir, e.Name), setStatus(dir, e))
	}
	fd, err := openAt(dir, e.Name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = unix.Write(fd, e.Content)
	if err := cmp.Or(err, unix.Close(fd), setStatus(dir, e)); err != nil {
		return err
	}
	if !e.hasSavedContent(dir) {
		return errChanged
	}
	return nil
}

// setStatus gives an entry, which is of the right kind, the owner, mode and mtime that it had.
func setStatus(dir int, e *Entry) error {
	want := e.Status
	now, err := statusAt(dir, e.Name)
	if err != nil || sameAccess(now, want) && now.Modified == want.Modified {
		return err
	}
	if !sameAccess(now, want) {
		err = unix.Fchownat(dir, e.Name, int(want.UID), int(want.GID), unix.AT_SYMLINK_NOFOLLOW)
		if want.kind() != unix.S_IFLNK && now.kind() == want.kind() {
			err = cmp.Or(err, unix.Fchmodat(dir, e.Name, want.Mode&^unix.S_IFMT, 0))
		}
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(want.Modified)}
	if err := cmp.Or(err, unix.UtimesNanoAt(dir, e.Name, times, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
		return err
	}
	if now, err = statusAt(dir, e.Name); err == nil && (!sameAccess(now, want) || now.Modified != want.Modified) {
		return errChanged
	}
	return err
}
