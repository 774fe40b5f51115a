package prepare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/internal/lab/parallel"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// A bind of one of daemonFolders, of a path below one, or of the root is meant to
// come from the daemon's own host, wherever that is.
var daemonFolders = []string{"/dev", "/proc", "/sys", "/run", "/var/run", "/var/lib/docker", "/lib/modules", "/usr/lib/modules"}

func isInDaemonFolder(name string) bool {
	return slices.ContainsFunc(daemonFolders, func(dir string) bool { return spec.IsBelow(name, dir) })
}

// meansDaemonsHost makes an exception for a project that is in such a folder, as on /run/media.
func meansDaemonsHost(t *topology.Topology, name string) bool {
	return filepath.Clean(name) == "/" || isInDaemonFolder(name) && !isInProject(t, name)
}

// isInProject reports whether a path is below the folder of a Compose file.
func isInProject(t *topology.Topology, name string) bool {
	return slices.ContainsFunc(t.Files, func(file string) bool {
		dir := filepath.Dir(file)
		return spec.IsBelow(name, dir) && isInDaemonFolder(name) == isInDaemonFolder(dir)
	})
}

// A BindSource is the source of a bind as this host has it.
type BindSource struct {
	// Existing is the source or, if that is missing, its nearest ancestor that
	// is not. It has no symbolic links.
	Existing string
	// Missing leads from there to a source that is missing.
	Missing string
}

// Path returns the whole source.
func (s BindSource) Path() string { return filepath.Join(s.Existing, s.Missing) }

func findSource(name string) (s BindSource, err error) {
	for name = filepath.Clean(name); ; name = filepath.Dir(name) {
		s.Existing, err = filepath.EvalSymlinks(name)
		if !errors.Is(err, fs.ErrNotExist) || name == filepath.Dir(name) {
			return s, err
		}
		s.Missing = filepath.Join(filepath.Base(name), s.Missing)
	}
}

func lacksSource(mount topology.Mount) bool {
	if mount.Kind != topology.BindMount || mount.CreateSource {
		return false
	}
	_, err := os.Stat(mount.Source)
	return errors.Is(err, fs.ErrNotExist)
}

func missingSource(m *topology.Machine, mount topology.Mount) topology.Problems {
	return topology.Problems{{
		Pos: mount.Pos, Message: fmt.Sprintf("%s mounts %s, which does not exist", m.Name, mount.Source),
		Fix: "create it, or set bind.create_host_path",
	}}
}

// checkBinds refuses the missing sources that no daemon could make up for.
func checkBinds(t *topology.Topology, m *topology.Machine) error {
	var problems topology.Problems
	for _, mount := range m.Mounts {
		if lacksSource(mount) && isInProject(t, mount.Source) {
			problems = append(problems, missingSource(m, mount)...)
		}
	}
	return problems.Err()
}

// findUnshared notes the binds whose sources the daemon does not see.
func (p preparer) findUnshared(ctx context.Context, t *topology.Topology, all []Machine) error {
	return eachMachine(t, func(i int, m *topology.Machine) error {
		all[i].Unshared = map[string]BindSource{}
		var errs []error
		for _, mount := range m.Mounts {
			if lacksSource(mount) {
				found, err := p.DaemonHas(ctx, mount.Source)
				if err == nil && !found {
					err = missingSource(m, mount)
				}
				errs = append(errs, err)
			} else if source, ok := copyable(t, mount); ok {
				asked := mount.Source // the daemon follows its own links
				if source.Missing != "" {
					asked = source.Existing
				}
				shared, err := p.DaemonShares(ctx, asked)
				errs = append(errs, err)
				if !shared {
					all[i].Unshared[mount.Source] = source
				}
			}
		}
		return parallel.Worst(errs...)
	})
}

// copyable returns the source of a bind for which a copy could stand in. One
// that this user may not look at is left to the daemon.
func copyable(t *topology.Topology, mount topology.Mount) (BindSource, bool) {
	if mount.Kind != topology.BindMount || meansDaemonsHost(t, mount.Source) {
		return BindSource{}, false
	}
	source, err := findSource(mount.Source)
	if err != nil || source.Missing != "" {
		return source, err == nil && isInProject(t, mount.Source)
	}
	info, err := os.Stat(source.Existing)
	if err != nil || info.IsDir() && meansDaemonsHost(t, source.Existing) {
		return source, false
	}
	return source, info.IsDir() || info.Mode().IsRegular()
}
