package scenarios

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/leak"
)

// An artifact waits in a private folder until every secret is known.
type artifact struct {
	from, private string
	// name is where it goes within the scenario's folder. Each has a folder of
	// its own there, so that none is written through a link in another.
	name string
}

func parseArtifact(a *args) action {
	at, line := a.place(), a.number
	fetch := func(ctx context.Context, p *play) error {
		m, name, shown, err := at.find(p)
		if err != nil {
			return err
		}
		dir, err := owner.TempDir()
		if err != nil {
			return err
		}
		kept := artifact{shown, filepath.Join(dir, "artifact"), filepath.Join(fmt.Sprintf("%s-line%d", m.Name(), line), path.Base(path.Clean(m.Path(name))))}
		if err := m.Download(ctx, name, kept.private); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
		p.artifacts = append(p.artifacts, kept)
		return nil
	}
	a.step.salvage = func(ctx context.Context, p *play) {
		if p.knowsAll(at.path) {
			_ = fetch(ctx, p) // the steps that make it may not have run
		}
	}
	return do(fetch)
}

// keepArtifacts moves them to where the user finds them.
func (p *play) keepArtifacts() (err error) {
	for _, a := range p.artifacts {
		if failure := p.keepArtifact(a); failure != nil {
			err = fmt.Errorf("keeping %s: %w", a.from, failure)
		}
		_ = os.RemoveAll(filepath.Dir(a.private)) // prune removes one that stays
	}
	return err
}

func (p *play) keepArtifact(a artifact) error {
	if p.withholding {
		p.emit(events.Warning{Text: a.from + " is not kept, as it may hold a secret whose value is not known"})
		return nil
	}
	dir, err := p.artifactDir()
	if err != nil {
		return err
	}
	dest := filepath.Join(dir, maskName(p.finder, a.name))
	overwritten, err := copyMasked(p.finder, a.private, dest)
	if err != nil {
		return err
	}
	p.sink(events.ArtifactKept{From: p.mask(a.from), Path: dest})
	if len(overwritten) > 0 {
		p.emit(events.Warning{Text: fmt.Sprintf("a secret was overwritten in %s, which is not text; its length is kept, but a checksum in it may now be wrong",
			strings.Join(overwritten[:min(len(overwritten), 10)], ", "))})
	}
	return nil
}

// portable spells out what GitHub refuses in the name of an uploaded file. One
// such name would lose the whole report.
var portable = strings.NewReplacer(`"`, "%22", ":", "%3A", "<", "%3C", ">", "%3E", "|", "%7C", "*", "%2A", "?", "%3F", "\r", "%0D", "\n", "%0A")

func maskName(f *leak.Finder, name string) string {
	if masked := portable.Replace(f.Mask(name)); filepath.IsLocal(masked) {
		return masked
	}
	return "."
}

// copyMasked returns the files that are not text and had a secret in them.
func copyMasked(f *leak.Finder, from, to string) (overwritten []string, err error) {
	if err := errors.Join(os.RemoveAll(to), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return nil, err
	}
	err = filetree.Walk(from, func(rel, name string, info fs.FileInfo) error {
		dest := filepath.Join(to, maskName(f, rel))
		switch {
		case info.IsDir():
			return errors.Join(os.Chmod(name, 0o700), os.MkdirAll(dest, 0o755))
		case info.Mode().IsRegular():
			changed, err := copyFileMasked(f, name, dest, info)
			if changed {
				overwritten = append(overwritten, dest)
			}
			return err
		}
		target, err := os.Readlink(name)
		if target = f.Mask(target); err != nil {
			return err
		}
		// What uploads a report follows links, and would take the host's files along.
		if filepath.IsAbs(target) || strings.Contains("/"+target+"/", "/../") {
			return os.WriteFile(dest, []byte("a symbolic link to "+target+"\n"), 0o644)
		}
		return os.Symlink(portable.Replace(target), dest)
	})
	return overwritten, err
}

// copyFileMasked reports whether it has overwritten a secret in a file that is not text.
func copyFileMasked(f *leak.Finder, from, to string, info fs.FileInfo) (overwritten bool, _ error) {
	if err := errors.Join(os.Chmod(from, 0o600), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return false, err
	}
	file, err := os.Open(from)
	if err != nil {
		return false, err
	}
	defer file.Close()
	dest, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()|0o600)
	if err != nil {
		return false, err
	}
	source := bufio.NewReaderSize(file, 64<<10)
	head, _ := source.Peek(source.Size()) // the copy reports an error
	if isBinary(head) {
		overwritten, err = f.CopyBinary(dest, source)
	} else {
		err = f.Copy(dest, source)
	}
	return overwritten, errors.Join(err, dest.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// isBinary goes by the start of a file. PDF and ar hold offsets, though they may have no NUL.
func isBinary(head []byte) bool {
	return bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-")) || bytes.HasPrefix(head, []byte("!<arch>"))
}
