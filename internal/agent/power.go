//go:build linux

package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

const everyOther = -1

// killAll runs in a container of its own.
func killAll() error {
	if err := unix.Kill(everyOther, unix.SIGKILL); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

func (a *agent) pause(_ context.Context, paused bool) (wire.None, error) {
	if a.listener != nil {
		a.listener.pause(paused)
	}
	return false, nil
}

// crash gives nothing the chance to say or do anything on its way out.
func (a *agent) crash(ctx context.Context, _ wire.None) (wire.None, error) {
	if os.Getpid() != 1 {
		return false, errors.New("only process 1 can end all the others")
	}
	a.spawner.Bar(true)
	_ = unix.Kill(everyOther, unix.SIGSTOP) // there may be none
	if a.listener != nil {
		a.listener.crash()
	}
	_ = unix.Kill(everyOther, unix.SIGKILL)
	if _, err := proc.Kill(ctx, func(all []proc.Info) []proc.Info { return all }); err != nil {
		return false, err
	}
	a.commandEnding.Wait()
	return false, nil
}

func (a *agent) boot(_ context.Context, volatile []string) (wire.None, error) {
	for _, dir := range volatile {
		if emptyMount(dir); dir == "/dev/shm" { // and so the machine shares no memory with another
			removeIPC()
		}
	}
	// Some of what setup made may have been there.
	files := slices.DeleteFunc(slices.Clone(a.settings.Files), func(f wire.File) bool { return !isWithin(f.Path, volatile) })
	for _, dir := range []string{a.settings.Home, a.settings.Workspace} {
		if isWithin(dir, volatile) {
			_ = a.makeFolders() // a step that needs one says that it is missing
		}
	}
	if err := a.writeFiles(files); err != nil {
		return false, err
	}
	a.spawner.Bar(false)
	return false, a.listen()
}

// emptyMount removes what is on the file system that is mounted at dir, and
// nothing that is mounted below it: that may be a volume, or the host's.
func emptyMount(dir string) {
	var top unix.Stat_t
	if unix.Stat(dir, &top) != nil {
		return
	}
	var empty func(string)
	empty = func(dir string) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var stat unix.Stat_t
			name := filepath.Join(dir, entry.Name())
			if unix.Lstat(name, &stat) != nil || stat.Dev != top.Dev {
				continue
			}
			if entry.IsDir() {
				empty(name)
			}
			_ = os.Remove(name) // a folder that leads to a mount stays
		}
	}
	empty(dir)
}
