//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/disk"
	"github.com/twomachine/twomachine/internal/agent/link"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// snapshotFD is the descriptor of a sealed file in memory that holds the snapshot. It stays open through
// a restart, no process can change it, and a new agent knows by it that it is not the first.
const snapshotFD = 63

// A snapshot is the state of a machine before its first lab.
type snapshot struct {
	Disk *disk.Snapshot
	// Kernel is what kernelState returned.
	Kernel map[string]string
}

func takeSnapshot(_ context.Context, req wire.SnapshotRequest) (reply wire.SnapshotReply, err error) {
	s := snapshot{Kernel: kernelState()}
	s.Disk, err = disk.Take(disk.ParseMounts(s.Kernel[mountsKey]), req.Save, req.MaxFiles)
	switch {
	case errors.Is(err, disk.ErrTooLarge):
		return wire.SnapshotReply{TooLarge: true}, nil
	case err != nil:
		return reply, err
	case len(s.Disk.Mounts) == 0:
		return reply, errors.New("its mounts cannot be listed")
	}
	return reply, s.store()
}

// store puts the snapshot at snapshotFD.
func (s snapshot) store() error {
	fd, err := unix.MemfdCreate("snapshot", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "snapshot")
	defer file.Close()
	if err := wire.Write(file, s); err != nil {
		return err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK); err != nil {
		return err
	}
	return unix.Dup3(fd, snapshotFD, unix.O_CLOEXEC)
}

// hasRestarted reports whether an earlier agent has left its snapshot to this one.
func hasRestarted() bool {
	_, err := unix.FcntlInt(snapshotFD, unix.F_GET_SEALS, 0)
	return err == nil
}

// resume finds the start of the next connection in the streams that an earlier agent has used.
func resume(input io.ByteReader, output io.Writer) error {
	unix.CloseOnExec(snapshotFD)
	if _, err := io.WriteString(output, wire.RestartMark); err != nil {
		return err
	}
	return wire.SkipToMark(input)
}

// restart ends every other process, and then runs this program again in this process. That leaves
// nothing of the lab in the agent's memory, and no socket or file open. It returns only if it fails.
func (a *agent) restart(ctx context.Context, _ wire.None) (wire.None, error) {
	if _, err := a.crash(ctx, false); err != nil {
		return false, err
	}
	a.spawner.Reap()
	running, err := os.Stat("/proc/self/exe")
	if onDisk, _ := os.Stat(wire.AgentPath); err != nil || !os.SameFile(running, onDisk) {
		return false, fmt.Errorf("%s was changed", wire.AgentPath)
	}
	for fd, original := range a.originalStdio {
		if err := unix.Dup3(original, fd, 0); err != nil {
			return false, err
		}
	}
	if _, err := unix.FcntlInt(snapshotFD, unix.F_SETFD, 0); err != nil {
		return false, err
	}
	return false, syscall.Exec(wire.AgentPath, os.Args, os.Environ())
}

// restoreMachine returns nil only if the machine is then as its snapshot has it.
func restoreMachine(_ context.Context, req wire.RestoreRequest) (wire.None, error) {
	s, err := wire.Read[snapshot](io.NewSectionReader(descriptor(snapshotFD), 0, math.MaxInt64))
	if err != nil {
		return false, err
	}
	removeIPC()
	// This comes first, because the disk is found by the paths of its mounts.
	for what, state := range kernelState() {
		if state != s.Kernel[what] {
			return false, fmt.Errorf("a lab changed %s", what)
		}
	}
	if req.NoKeeper && link.HasSockets() {
		return false, errors.New("a lab left TCP connections that are still closing")
	}
	return false, s.Disk.Restore()
}

// A descriptor is read without being owned, as it would be by an os.File.
type descriptor int

func (d descriptor) ReadAt(p []byte, offset int64) (int, error) {
	n, err := unix.Pread(int(d), p, offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return max(n, 0), err
}
