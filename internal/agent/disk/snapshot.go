//go:build linux

// Package disk lists a machine's files, and later puts them back as they were or says why it cannot.
//
// The proof rests on ctime, which the kernel sets at every change to a file and which no
// process in a container can set back. Nothing here follows a link or crosses a mount.
package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// maxSaved is the size of the largest file whose content a snapshot keeps.
const maxSaved = 1 << 20

// A Snapshot describes every file on the writable mounts of a machine.
type Snapshot struct {
	// Mounts has a tree for each mount, whose root is named by its whole path.
	Mounts []*Entry
}

// An Entry is a file, folder, link or device.
type Entry struct {
	Name string
	// IsMount is true for a mount point within a tree, of which nothing but the name is known.
	IsMount bool
	Status  Status
	// Attributes holds the extended attributes and the flags of a folder or a saved file.
	Attributes string
	// Entries are those of a folder, sorted by name.
	Entries []*Entry
	// Saved is true if Content holds the content of a file, or the target of a link.
	Saved   bool
	Content []byte
}

// A Status is the part of stat(2) that reading a file leaves as it is.
type Status struct {
	Inode, Device  uint64 // Device is the one that a device node stands for
	Mode, UID, GID uint32
	Size           int64
	// Modified and Changed are mtime and ctime, in nanoseconds.
	Modified, Changed int64
}

func (s Status) kind() uint32 { return s.Mode & unix.S_IFMT }

func statusAt(dir int, name string) (Status, error) {
	var s unix.Stat_t
	err := unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW)
	return Status{
		Inode: s.Ino, Device: s.Rdev, Mode: s.Mode, UID: s.Uid, GID: s.Gid, Size: s.Size, Modified: s.Mtim.Nano(), Changed: s.Ctim.Nano(),
	}, err
}

// ErrTooLarge says that the image alone has more entries than a snapshot may have.
var ErrTooLarge = errors.New("it has too many files")

// A lister takes one snapshot.
type lister struct {
	mountPoints     map[string]bool
	save            map[string]bool
	count, maxFiles int
	// inMemory is true while a tmpfs is listed. A write through mmap changes no time there, so its files are saved.
	inMemory bool
	newest   int64
}

// Take lists the writable mounts, and keeps the content of the files at the paths in save.
// It fails if they have more than maxFiles entries. No process may be writing to them.
func Take(mounts []Mount, save []string, maxFiles int) (*Snapshot, error) {
	l := lister{mountPoints: map[string]bool{}, save: map[string]bool{}, maxFiles: maxFiles}
	for _, m := range mounts {
		l.mountPoints[m.Path] = true
	}
	for _, name := range save { // to write there may replace a link, or may change the file that it leads to
		dir, _ := filepath.EvalSymlinks(path.Dir(name)) // an image need not have it
		target, _ := filepath.EvalSymlinks(name)
		l.save[path.Join(dir, path.Base(name))], l.save[target] = true, true
	}
	s := &Snapshot{}
	for _, m := range mounts {
		if !m.Writable {
			continue
		}
		l.inMemory, l.save[m.Path] = m.Type == "tmpfs", true
		root, err := l.list(unix.AT_FDCWD, m.Path, m.Path)
		switch {
		case err == nil:
			s.Mounts = append(s.Mounts, root)
		case errors.Is(err, ErrTooLarge) && (m.Path != "/" || len(s.Mounts) > 0):
			return nil, fmt.Errorf("with its volumes, it has more than %d files", maxFiles)
		case !errors.Is(err, unix.ENOENT): // as for one that a later mount hides
			return nil, err
		}
	}
	awaitNextTick(time.Unix(0, l.newest))
	return s, nil
}

// awaitNextTick returns once a change to a file is sure to get a later ctime than newest.
func awaitNextTick(newest time.Time) {
	tick := 20 * time.Millisecond // twice the longest tick of the kernel's coarse clock
	if newest.Nanosecond() == 0 { // the file system keeps whole seconds
		tick += time.Second
	}
	time.Sleep(min(time.Until(newest.Add(tick)), tick))
}

// list describes the entry with that name in dir, whose whole path is full.
func (l *lister) list(dir int, name, full string) (_ *Entry, err error) {
	if l.count++; l.count > l.maxFiles {
		return nil, ErrTooLarge
	}
	e := &Entry{Name: name}
	if e.Status, err = statusAt(dir, name); err != nil {
		return nil, &os.PathError{Op: "stat", Path: full, Err: err}
	}
	l.newest = max(l.newest, e.Status.Changed)
	switch kind := e.Status.kind(); {
	case kind == unix.S_IFDIR:
		err = l.listFolder(dir, e, full)
	case kind == unix.S_IFLNK && l.save[full]:
		target, _ := os.Readlink(full) // with none, the link cannot be made again, which is reported then
		e.Saved, e.Content = true, []byte(target)
	case kind == unix.S_IFREG && l.inMemory && e.Status.Size > maxSaved:
		err = fmt.Errorf("%s is in memory, and is too large to be saved", full)
	case kind == unix.S_IFREG && (l.inMemory || l.save[full] && e.Status.Size <= maxSaved):
		e.Content, e.Attributes, err = readFile(dir, name)
		e.Saved = true
	}
	return e, err
}

func (l *lister) listFolder(parent int, e *Entry, full string) error {
	dir, err := openAt(parent, e.Name, unix.O_DIRECTORY)
	if err != nil {
		return &os.PathError{Op: "open", Path: full, Err: err}
	}
	defer unix.Close(dir)
	e.Attributes = attributes(dir)
	names, err := readNames(dir)
	for _, name := range names {
		child := &Entry{Name: name, IsMount: true}
		if below := path.Join(full, name); !l.mountPoints[below] {
			if child, err = l.list(dir, name, below); err != nil {
				return err
			}
		}
		e.Entries = append(e.Entries, child)
	}
	return err
}

// openAt opens an entry that is not a link. It does not wait, even for a pipe.
func openAt(dir int, name string, flags int) (int, error) {
	return unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
}

// readNames lists a folder from its beginning, in order.
func readNames(dir int) (names []string, err error) {
	if _, err := unix.Seek(dir, 0, io.SeekStart); err != nil {
		return nil, err
	}
	var buffer [8 << 10]byte
	for {
		n, err := unix.ReadDirent(dir, buffer[:])
		if n <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func readFile(dir int, name string) (content []byte, attrs string, _ error) {
	fd, err := openAt(dir, name, unix.O_RDONLY)
	if err != nil {
		return nil, "", err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	content, err = io.ReadAll(io.LimitReader(file, maxSaved+1))
	return content, attributes(fd), err
}
