//go:build linux

package agent

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/filetree"
)

func exist(_ context.Context, paths []string) ([]bool, error) {
	found := make([]bool, len(paths))
	for i, p := range paths {
		_, err := os.Lstat(p)
		if err != nil && !wire.AsError(err).NotExist {
			return nil, err
		}
		found[i] = err == nil
	}
	return found, nil
}

// copyFile refuses what is not a regular file: a pipe or a device may never end.
func copyFile(w io.Writer, name string) error {
	f, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	_, err = io.Copy(w, f)
	return err
}

func readFile(_ context.Context, name string, data io.ReadWriter) (wire.None, error) {
	return false, copyFile(data, name)
}

func (a *agent) writeFile(_ context.Context, req wire.WriteRequest, data io.ReadWriter) (wire.None, error) {
	req.Path = a.writable(req.Path)
	if err := a.makeParents(req.Path); err != nil {
		return false, err
	}
	f, err := os.OpenFile(req.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	_, err = io.Copy(f, data)
	return false, errors.Join(err, f.Chown(a.user.UID, a.user.GID), f.Chmod(req.Mode), f.Close())
}

// makeParents makes the folders above name that are missing, for the user.
func (a *agent) makeParents(name string) error {
	dir := path.Dir(name)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := a.makeParents(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chown(dir, a.user.UID, a.user.GID)
}

func packTree(_ context.Context, root string, data io.ReadWriter) (wire.None, error) {
	buffered := bufio.NewWriterSize(data, 128<<10)
	if err := filetree.Pack(buffered, root); err != nil {
		return false, err
	}
	return false, buffered.Flush()
}

func (a *agent) unpackTree(_ context.Context, req wire.UnpackRequest, data io.ReadWriter) (wire.None, error) {
	// Nothing is created before the first byte arrives, which shows that the source exists.
	buffered := bufio.NewReaderSize(data, 128<<10)
	if _, err := buffered.Peek(1); err != nil {
		return false, err
	}
	dest := a.writable(req.Path)
	if info, err := os.Stat(dest); req.Into || err == nil && info.IsDir() {
		dest = path.Join(dest, req.Name)
	}
	if err := a.makeParents(dest); err != nil {
		return false, err
	}
	return false, filetree.Unpack(buffered, dest, &filetree.Owner{UID: a.user.UID, GID: a.user.GID})
}

func listTree(_ context.Context, root string) ([]wire.Entry, error) {
	var entries []wire.Entry
	err := filetree.WalkAll(root, func(rel, name string, info fs.FileInfo) (err error) {
		entry := wire.Entry{Path: rel, Mode: info.Mode()}
		switch {
		case info.Mode().IsRegular():
			sum := sha256.New()
			err = copyFile(sum, name)
			entry.Size, entry.Content = info.Size(), fmt.Sprintf("%x", sum.Sum(nil))
		case info.Mode()&fs.ModeSymlink != 0:
			entry.Content, err = os.Readlink(name)
		}
		entries = append(entries, entry)
		return err
	})
	return entries, err
}
