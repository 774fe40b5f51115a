package machines

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// copies are the files that a lab mounts from a volume of its own: the sources
// of binds that the daemon does not see, and staged secrets and configs. Each is
// a bind of a path within the volume's folder, since before API 1.45 a volume
// can only be mounted whole.
type copies struct {
	// dir is the volume's folder on the daemon's host.
	dir string
	// places holds where in the volume each source is, by its path here.
	places map[string]string
	// parts write the volume's content, in order.
	parts []func(*tar.Writer) error
}

// copiesTarget is where the volume is filled, relative to its holder's root.
const copiesTarget = "copies"

// copyFiles makes the lab's copies, if it needs any.
func (l *Lab) copyFiles(ctx context.Context) error {
	c := copies{places: map[string]string{}}
	c.addSources(l.machines)
	staged := make([][]topology.Mount, len(l.machines))
	for i, m := range l.machines {
		for _, f := range m.stageFiles() {
			staged[i] = append(staged[i], topology.Mount{Source: c.addFile(f), Target: f.Path, ReadOnly: true})
		}
	}
	if len(c.parts) == 0 {
		return nil
	}
	if err := c.send(ctx, l); err != nil {
		return err
	}
	for i, m := range l.machines {
		for _, mount := range staged[i] {
			m.staged = append(m.staged, c.bind(mount.Source, mount))
		}
		for _, mount := range m.plan.Mounts {
			if source, ok := m.unsharedSource(mount); ok {
				l.warn(copyWarning(mount, source))
			}
		}
	}
	l.copies = c
	return nil
}

func (m *Machine) unsharedSource(mount topology.Mount) (bindSource, bool) {
	source, ok := m.supplies.unshared[mount.Source]
	return source, ok && mount.Kind == topology.BindMount
}

// fromCopy returns the mount, or the one that stands in for it.
func (m *Machine) fromCopy(mount topology.Mount) topology.Mount {
	if source, ok := m.unsharedSource(mount); ok {
		return m.lab.copies.bind(m.lab.copies.places[source.path()], mount)
	}
	return mount
}

// bind drops the mount's options: a volume has its SELinux label already, and
// the daemon chooses the propagation within its own folder.
func (c *copies) bind(place string, mount topology.Mount) topology.Mount {
	return topology.Mount{Kind: topology.BindMount, Source: path.Join(c.dir, place), Target: mount.Target, ReadOnly: mount.ReadOnly, Pos: mount.Pos}
}

func copyWarning(mount topology.Mount, source bindSource) topology.Problem {
	what := "a copy"
	if source.missing != "" {
		what = "an empty folder"
	}
	return topology.Problem{
		Pos: mount.Pos, Fix: "if changes must pass between the lab and this host, use a daemon that shares this disk",
		Message: fmt.Sprintf("the daemon does not see %s, so the lab mounts %s, and writes to it do not come back", textfile.Display(mount.Source), what),
	}
}

// addSources copies each source once, and not at all if it is within another.
func (c *copies) addSources(machines []*Machine) {
	type use struct {
		bindSource
		pos topology.Pos
	}
	uses := map[string]use{}
	for _, m := range machines {
		for _, mount := range m.plan.Mounts {
			if source, ok := m.unsharedSource(mount); ok {
				uses[source.path()] = use{source, mount.Pos}
			}
		}
	}
	var roots []string
	for _, name := range slices.Sorted(maps.Keys(uses)) { // a folder comes before what is in it
		u := uses[name]
		i := slices.IndexFunc(roots, func(root string) bool { return isBelow(name, root) })
		if i < 0 {
			i, roots = len(roots), append(roots, name)
		}
		place := path.Join("source-"+strconv.Itoa(i), strings.TrimPrefix(name, roots[i]))
		c.places[name] = place
		if u.missing != "" {
			c.addFolders(place, strings.Count(u.missing, "/")+1)
		} else if name == roots[i] {
			c.addTree(place, name, u.pos)
		}
	}
}

// An unreadable is a source that could not be read to its end.
type unreadable struct{ error }

func (c *copies) addTree(place, source string, pos topology.Pos) {
	c.parts = append(c.parts, func(tw *tar.Writer) error {
		err := filetree.Mirror(tw, path.Join(copiesTarget, place), source)
		if err == nil || errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		return unreadable{unavailable.At(topology.Problem{
			Pos: pos, Fix: "make it readable, mount less, or use a daemon that shares this disk",
			Message: fmt.Sprintf("the daemon does not see %s, and it cannot be copied: %v", textfile.Display(source), err),
		})}
	})
}

// addFolders makes the last elements of place, as the daemon would have. Each is
// named, so that it replaces a dangling link instead of following it.
func (c *copies) addFolders(place string, count int) {
	elements := strings.Split(place, "/")
	for end := max(1, len(elements)-count+1); end <= len(elements); end++ {
		c.parts = append(c.parts, func(tw *tar.Writer) error {
			return tw.WriteHeader(&tar.Header{Name: path.Join(copiesTarget, path.Join(elements[:end]...)), Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Now()})
		})
	}
}

func (c *copies) addFile(f wire.File) (place string) {
	place = "file-" + strconv.Itoa(len(c.parts))
	c.parts = append(c.parts, func(tw *tar.Writer) error {
		h := &tar.Header{Name: path.Join(copiesTarget, place), Mode: int64(f.Mode), Uid: f.UID, Gid: f.GID, Size: int64(len(f.Data)), ModTime: time.Now()}
		if err := tw.WriteHeader(h); err != nil {
			return err
		}
		_, err := tw.Write(f.Data)
		return err
	})
	return place
}

// send makes and fills the volume. Its holder stays as long as the lab, because
// binds do not count as uses of a volume, and docker volume prune would take it.
func (c *copies) send(ctx context.Context, l *Lab) error {
	image, err := l.provisioner.EmptyImage(ctx)
	if err != nil {
		return err
	}
	name := l.name + ".copies"
	holder := docker.Holder{Name: name, Image: image.ID, Labels: labels(l.name, "")}
	if err = l.client.CreateHolder(ctx, holder, topology.Mount{Kind: topology.VolumeMount, Source: name, Target: "/" + copiesTarget, NoCopy: true}); err == nil {
		err = c.unpack(ctx, l.client, name)
	}
	if cause, ok := errors.AsType[unreadable](err); ok {
		return cause.error
	}
	if err != nil {
		return fmt.Errorf("copying the lab's mounts to the daemon: %w", err)
	}
	c.dir, err = l.client.VolumePath(ctx, name)
	return err
}

func (c *copies) unpack(ctx context.Context, client *docker.Client, holder string) error {
	// The client does not always pass on why a request's body ended.
	failed := make(chan error, 1)
	archive := docker.Archive(func(tw *tar.Writer) error {
		for _, write := range c.parts {
			if err := write(tw); err != nil {
				failed <- err
				return err
			}
		}
		return nil
	})
	defer archive.Close()
	// At the root, since the daemon refuses links that lead out of where it unpacks.
	err := client.Unpack(ctx, holder, "/", archive)
	select {
	case cause := <-failed:
		return errors.Join(err, cause)
	default:
		return err
	}
}
