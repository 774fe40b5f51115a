package compose

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twomachine/twomachine/internal/host/testcache"
	"github.com/twomachine/twomachine/topology"
)

// The names that Compose looks for, best first.
var (
	fileNames     = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
)

// findFiles returns the absolute names of the files to merge, or none for the
// default topology.
func findFiles(r *report, opts Options) []string {
	var files []string
	for _, name := range opts.Files {
		files = append(files, absolute(name))
	}
	if len(files) > 0 || opts.Dir == "" {
		return files
	}
	for _, names := range [][]string{fileNames, overrideNames} {
		file := firstPresent(r, absolute(opts.Dir), names)
		if file == "" {
			break
		}
		files = append(files, file)
	}
	return files
}

func firstPresent(r *report, dir string, names []string) string {
	var first string
	for _, name := range names {
		file := filepath.Join(dir, name)
		testcache.Files(file)
		// A broken link counts, so that it is reported rather than skipped.
		_, err := os.Lstat(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			r.refuse(topology.Pos{File: dir}, "check the path and its permissions", "cannot search the folder: %v", errors.Unwrap(err))
			return ""
		case first == "":
			first = file
		default:
			r.warn(startOf(file), "remove one of the two, or choose with -f",
				"this file is not read, because %s comes first", filepath.Base(first))
		}
	}
	return first
}

// absolute returns an absolute path. If the working folder is gone it returns name unchanged, and reading the file
// reports the error.
func absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func exists(name string) bool {
	testcache.Files(name)
	_, err := os.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}
