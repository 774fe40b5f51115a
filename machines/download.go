package machines

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/topology"
)

const (
	tarBlock = 512
	// largeFile repays the time that the daemon takes to begin a copy.
	largeFile = 32 << 20
)

// Download copies a file or tree to exactly hostPath. Whatever the machine
// sends, nothing is written outside that.
func (m *Machine) Download(ctx context.Context, name, hostPath string) error {
	packed := m.receive(ctx, wire.PackTree, name)
	defer packed.Close()
	buffered := bufio.NewReaderSize(packed, 128<<10)
	head, err := buffered.Peek(tarBlock)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(hostPath), 0o755); err != nil {
		return err
	}
	if direct := m.fromDaemon(ctx, name, head); direct != nil {
		defer direct.Close()
		buffered.Reset(direct)
	}
	return filetree.Unpack(buffered, hostPath, nil)
}

// fromDaemon packs a large file, which the agent's stream begins to describe, from
// the daemon's own view of the disk. That is quicker than through the container's
// streams. It returns nil unless the daemon sees the same file: it sees no tmpfs.
func (m *Machine) fromDaemon(ctx context.Context, name string, head []byte) io.ReadCloser {
	ours, err := tar.NewReader(bytes.NewReader(head)).Next()
	if err != nil || ours.Typeflag != tar.TypeReg || ours.Size < largeFile {
		return nil
	}
	container := m.machine.Spec.Container
	isBind := func(mount topology.Mount) bool { return mount.Kind == topology.BindMount }
	// To copy, the daemon would mount a bind once more, on its own host.
	if slices.ContainsFunc(container.Mounts, isBind) || len(container.Settings.VolumesFrom) > 0 {
		return nil
	}
	archive, err := m.lab.lab.Shared.Client.Pack(ctx, container.Name, m.Path(name))
	if err != nil {
		return nil
	}
	content := tar.NewReader(archive)
	theirs, err := content.Next()
	if err != nil || theirs.Typeflag != tar.TypeReg || theirs.Size != ours.Size || theirs.ModTime.Unix() != ours.ModTime.Unix() {
		_ = archive.Close()
		return nil
	}
	return pipe(func(w io.Writer) error {
		defer archive.Close()
		return filetree.PackFile(w, ours, content)
	})
}
