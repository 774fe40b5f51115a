package machines

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/lab/machine"
)

// Exists reports whether anything is at the path, if only a broken link.
func (m *Machine) Exists(ctx context.Context, name string) (bool, error) {
	found, err := machine.Call(ctx, m.machine, wire.Exist, []string{m.Path(name)})
	return err == nil && found[0], err
}

// ReadFile returns a regular file's content. For one that is missing, the error
// matches [fs.ErrNotExist], as it does for the other methods that read.
func (m *Machine) ReadFile(ctx context.Context, name string) ([]byte, error) {
	r := m.Open(ctx, name)
	defer r.Close()
	return io.ReadAll(r)
}

// Open streams a regular file. Any error comes from Read. The caller closes it.
func (m *Machine) Open(ctx context.Context, name string) io.ReadCloser {
	return m.receive(ctx, wire.ReadFile, name)
}

// WriteFile writes a file and any folders that it lacks, for the machine's user.
func (m *Machine) WriteFile(ctx context.Context, name string, data []byte, mode fs.FileMode) error {
	return stream(ctx, m, wire.WriteFile, wire.WriteRequest{Path: m.Path(name), Mode: mode}, bytes.NewReader(data), io.Discard)
}

// An Entry is a file, folder, symbolic link, pipe, socket or device within a tree.
type Entry struct {
	// Path is relative to the tree's root, which is ".".
	Path string
	Mode fs.FileMode
	Size int64
	// Content is a file's SHA-256 in hex, or a link's target.
	Content string
}

// List describes a file, or a tree with each folder before what it holds.
func (m *Machine) List(ctx context.Context, name string) ([]Entry, error) {
	listed, err := machine.Call(ctx, m.machine, wire.ListTree, m.Path(name))
	entries := make([]Entry, len(listed))
	for i, e := range listed {
		entries[i] = Entry(e)
	}
	return entries, err
}

// Copy copies a file or tree to another machine, or within this one, with its
// modes, times and symbolic links, for that machine's user. As with cp -r, it
// goes into dest if that is a folder or ends in a slash. Missing folders are made.
func (m *Machine) Copy(ctx context.Context, name string, to *Machine, dest string) error {
	if to == m && strings.HasPrefix(path.Clean(m.Path(dest)), strings.TrimSuffix(path.Clean(m.Path(name)), "/")+"/") {
		return fmt.Errorf("on %s: cannot copy %s into itself", m.Name(), m.Path(name))
	}
	packed := m.receive(ctx, wire.PackTree, name)
	defer packed.Close()
	return to.unpack(ctx, packed, path.Base(m.Path(name)), dest)
}

// Upload is Copy from a path of the host.
func (m *Machine) Upload(ctx context.Context, hostPath, dest string) error {
	packed := pipe(func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 128<<10)
		if err := filetree.Pack(buffered, hostPath); err != nil {
			return err
		}
		return buffered.Flush()
	})
	defer packed.Close()
	return m.unpack(ctx, packed, filepath.Base(hostPath), dest)
}

func (m *Machine) unpack(ctx context.Context, packed *source, base, dest string) error {
	req := wire.UnpackRequest{Path: m.Path(dest), Name: base, Into: strings.HasSuffix(dest, "/")}
	err := stream(ctx, m, wire.UnpackTree, req, packed, io.Discard)
	// A source that fails cuts the stream short, and is the cause to report.
	if cause := packed.failure(); err != nil && cause != nil {
		return cause
	}
	return err
}

func (m *Machine) receive(ctx context.Context, method wire.Method[string, wire.None], name string) *source {
	return pipe(func(w io.Writer) error { return stream(ctx, m, method, m.Path(name), nil, w) })
}

func stream[Request any](
	ctx context.Context, m *Machine, method wire.Method[Request, wire.None], req Request, in io.Reader, out io.Writer,
) error {
	_, err := machine.Stream(ctx, m.machine, method, req, in, out)
	return err
}

// A source is the reading end of what a function writes.
type source struct {
	*io.PipeReader
	outcome chan error
}

func pipe(write func(io.Writer) error) *source {
	r, w := io.Pipe()
	s := &source{r, make(chan error, 1)}
	go func() {
		err := write(w)
		s.outcome <- err
		w.CloseWithError(err)
	}()
	return s
}

// failure returns the writer's error if it has ended with one.
func (s *source) failure() error {
	select {
	case err := <-s.outcome:
		return err
	default:
		return nil
	}
}
