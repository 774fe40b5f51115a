// Package filetree carries a file or a tree of files as a tar stream whose
// root is called ".". It keeps modes, times and symbolic links. Sockets,
// devices and pipes are left out.
package filetree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// trailer ends every stream, since tar cannot distinguish a complete stream from a stream that was cut between two files.
const trailer = "/end"

// Walk calls visit for root and for the files, folders and links below it. If root is a symbolic link, Walk follows it.
func Walk(root string, visit func(rel, path string, info fs.FileInfo) error) error {
	return WalkAll(root, func(rel, path string, info fs.FileInfo) error {
		if isSpecial(info) {
			return nil
		}
		return visit(rel, path, info)
	})
}

// WalkAll is like Walk, but also visits sockets, devices and pipes.
func WalkAll(root string, visit func(rel, path string, info fs.FileInfo) error) error {
	if _, err := os.Stat(root); err != nil {
		return err
	}
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if path == root && isSpecial(info) {
			return fmt.Errorf("%s is neither a file nor a folder", root)
		}
		rel, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		return visit(filepath.ToSlash(rel), path, info)
	})
}

func isSpecial(info fs.FileInfo) bool { return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// Pack writes the file or tree at root.
func Pack(w io.Writer, root string) error {
	tw := tar.NewWriter(w)
	err := Walk(root, func(rel, path string, info fs.FileInfo) error { return Add(tw, rel, path, info) })
	if err != nil {
		return err
	}
	return end(tw)
}

// PackFile writes the same stream as Pack does for a single file, given the header that Pack wrote for that file.
func PackFile(w io.Writer, h *tar.Header, content io.Reader) error {
	tw := tar.NewWriter(w)
	if err := tw.WriteHeader(h); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(tw, content, make([]byte, 256<<10)); err != nil {
		return err
	}
	return end(tw)
}

func end(tw *tar.Writer) error {
	if err := tw.WriteHeader(&tar.Header{Name: trailer, Typeflag: tar.TypeDir}); err != nil {
		return err
	}
	return tw.Close()
}

// Add writes one file, folder or link to an archive, with root as its owner.
func Add(tw *tar.Writer, name, path string, info fs.FileInfo) error {
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatGNU}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
		return tw.WriteHeader(h)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname = tar.TypeSymlink, target
		return tw.WriteHeader(h)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	h.Typeflag, h.Size = tar.TypeReg, info.Size()
	if err := tw.WriteHeader(h); err != nil {
		return err
	}
	if _, err := io.CopyN(tw, f, h.Size); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// An Owner is the user and group that own the files that Unpack writes.
type Owner struct{ UID, GID int }

// Unpack writes a packed stream to dest, whose parent must exist. Whatever
// the stream holds, nothing outside dest is written. owner may be nil.
func Unpack(r io.Reader, dest string, owner *Owner) error {
	tr := tar.NewReader(r)
	first, err := next(tr)
	if err != nil {
		return err
	}
	if first == nil || first.Name != "." || first.Typeflag == tar.TypeSymlink {
		return errors.New("the stream does not begin with a file or folder")
	}
	dir := dest
	if first.Typeflag != tar.TypeDir {
		dir, first.Name = filepath.Dir(dest), filepath.Base(dest)
	} else if err := os.Mkdir(dest, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := unpacker{root: root, owner: owner}
	for h := first; h != nil; {
		if err := u.write(h, tr); err != nil {
			return err
		}
		if h, err = next(tr); err != nil {
			return err
		}
		if h != nil && first.Typeflag != tar.TypeDir {
			return errors.New("the stream has more entries after a single file")
		}
	}
	// Folders get their modes last, deepest first: they may be read-only.
	for _, h := range slices.Backward(u.dirs) {
		if err := u.finish(h); err != nil {
			return err
		}
	}
	return nil
}

// next returns the next member, or nil at the trailer.
func next(tr *tar.Reader) (*tar.Header, error) {
	h, err := tr.Next()
	switch {
	case errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	case h != nil && h.Name == trailer:
		// The stream is complete. Read tar's end marker too, so that the sender can finish.
		_, _ = tr.Next()
		return nil, nil
	case err == nil && h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir && h.Typeflag != tar.TypeSymlink:
		return nil, fmt.Errorf("%s is not a file, a folder or a symbolic link", h.Name)
	}
	return h, err
}

type unpacker struct {
	root  *os.Root
	owner *Owner
	dirs  []*tar.Header
}

func (u *unpacker) write(h *tar.Header, data io.Reader) error {
	if h.Typeflag == tar.TypeDir {
		u.dirs = append(u.dirs, h)
		return u.root.MkdirAll(h.Name, 0o700)
	}
	if info, err := u.root.Lstat(h.Name); err == nil && !info.IsDir() {
		if err := u.root.Remove(h.Name); err != nil {
			return err
		}
	}
	if h.Typeflag == tar.TypeSymlink {
		if err := u.root.Symlink(h.Linkname, h.Name); err != nil {
			return err
		}
		return u.chown(h.Name)
	}
	f, err := u.root.OpenFile(h.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return u.finish(h)
}

func (u *unpacker) finish(h *tar.Header) error {
	return errors.Join(u.chown(h.Name), u.root.Chtimes(h.Name, h.ModTime, h.ModTime), u.root.Chmod(h.Name, fs.FileMode(h.Mode).Perm()))
}

func (u *unpacker) chown(name string) error {
	if u.owner == nil {
		return nil
	}
	return u.root.Lchown(name, u.owner.UID, u.owner.GID)
}
