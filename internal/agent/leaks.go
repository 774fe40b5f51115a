//go:build linux

package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/leak"
)

const (
	maxLeaks = 100
	endSize  = 16 << 20
	// clockSlack allows for the coarse clock that dates files.
	clockSlack = 2 * time.Second
)

func finderOf(secrets []wire.Secret) *leak.Finder {
	converted := make([]leak.Secret, len(secrets))
	for i, s := range secrets {
		converted[i] = leak.Secret(s)
	}
	return leak.New(converted...)
}

func (a *agent) guardLog(_ context.Context, secrets []wire.Secret) (wire.None, error) {
	a.logPump.Flush()
	a.logLeaks.SetFinder(finderOf(secrets))
	return false, nil
}

func (a *agent) findLeaks(ctx context.Context, req wire.LeakSearch) (leaks []wire.Leak, _ error) {
	a.logPump.Flush()
	for _, f := range a.logLeaks.Found() {
		leaks = append(leaks, wire.Leak{Name: f.Name, Form: string(f.Form)})
	}
	finder, since := finderOf(req.Secrets), time.Now().Add(-req.Age-clockSlack)
	if finder == nil {
		return leaks, nil
	}
	err := filepath.WalkDir("/", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case len(leaks) >= maxLeaks:
			return fs.SkipAll
		case err != nil: // it has gone meanwhile, or is another user's on a network disk
		case slices.Contains(req.Skip, name) && entry.IsDir():
			return fs.SkipDir
		case !slices.Contains(req.Skip, name) && changedSince(name, since):
			found, err := searchEntry(name, entry, finder)
			leaks = append(leaks, found...)
			return err
		}
		return nil
	})
	return leaks, err
}

// changedSince goes by the time of change, which unlike that of modification
// cannot be set back.
func changedSince(name string, since time.Time) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(name, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(since)
}

// searchEntry searches the name of an entry of any kind, and a link's target or a file's content.
func searchEntry(name string, entry fs.DirEntry, finder *leak.Finder) (leaks []wire.Leak, _ error) {
	// The whole path is searched, since an encoded value may have slashes. It is reported once, where it ends.
	inPath := searchText(name, finder)
	for _, f := range inPath {
		isSame := func(above leak.Finding) bool { return above.Name == f.Name }
		if !slices.ContainsFunc(searchText(filepath.Dir(name), finder), isSame) {
			leaks = append(leaks, wire.Leak{Name: f.Name, Form: string(f.Form), Path: name, Part: wire.InName})
		}
	}
	if entry.Type() == fs.ModeSymlink {
		target, _ := os.Readlink(name) // it may have gone meanwhile
		for _, f := range searchText(target, finder) {
			leaks = append(leaks, wire.Leak{Name: f.Name, Form: string(f.Form), Path: name, Part: wire.InTarget})
		}
	}
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return leaks, nil
	}
	inContent, err := searchFile(name, finder)
	return append(leaks, inContent...), err
}

func searchText(text string, finder *leak.Finder) []leak.Finding {
	var scanner leak.Scanner
	scanner.SetFinder(finder)
	_, _ = io.WriteString(&scanner, text) // it never fails
	return scanner.Found()
}

// searchFile reads only the ends of a huge file, which may be terabytes of holes.
func searchFile(name string, finder *leak.Finder) (leaks []wire.Leak, _ error) {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var content io.Reader = io.NewSectionReader(file, 0, size)
	if size > wire.MaxSearched {
		content = io.MultiReader(io.NewSectionReader(file, 0, endSize), io.NewSectionReader(file, size-endSize, endSize))
		leaks = append(leaks, wire.Leak{Path: name})
	}
	var scanner leak.Scanner
	scanner.SetFinder(finder)
	_, err = io.Copy(&scanner, content)
	for _, f := range scanner.Found() {
		leaks = append(leaks, wire.Leak{Name: f.Name, Form: string(f.Form), Path: name})
	}
	return leaks, err
}
