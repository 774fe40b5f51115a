// Package discover finds scenario files, and names those that it passes over.
package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/host/testcache"
	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/topology"
)

// Extension ends the name of a scenario file.
const Extension = ".txtar"

// Files lists scenario files, each once: those named, and those under the
// folders named. The warnings name what looks like a scenario and is left out.
// A path that gives no scenario is bad input, reported as [topology.Problems].
func Files(paths ...string) (files []string, warnings topology.Problems, _ error) {
	var problems topology.Problems
	var passedOver []string
	seen := map[string]bool{}
	for _, root := range paths {
		found, others, err := under(root)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			problems = append(problems, topology.Problem{
				Pos: topology.Pos{File: pathErr.Path}, Message: pathErr.Err.Error(), Fix: "name a scenario file, or a folder that holds some",
			})
		} else if len(found) == 0 {
			problems = append(problems, topology.Problem{
				Pos:     topology.Pos{File: root},
				Message: fmt.Sprintf("no scenario (*%s) is under this folder", Extension), Fix: "twomachine init writes a first one",
			})
		}
		for _, file := range found {
			abs, _ := filepath.Abs(file)
			if !seen[abs] {
				seen[abs] = true
				files = append(files, file)
			}
		}
		passedOver = append(passedOver, others...)
	}
	return files, warnOf(passedOver, files), problems.Err()
}

// under lists the scenarios below root. others are the links to folders, which
// it does not follow, and the files whose extension is nearly right.
func under(root string) (files, others []string, _ error) {
	testcache.Files(root)
	info, err := os.Stat(root)
	if err != nil {
		return nil, nil, err
	}
	if !info.IsDir() {
		return []string{root}, nil, nil
	}
	// With the slash, a root that is a link is followed.
	root += string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		name := d.Name()
		ignored := strings.HasPrefix(name, ".") || name == "vendor" || name == "node_modules" || name == "report-files"
		switch {
		case ignored && d.IsDir():
			return fs.SkipDir
		case ignored:
		case d.IsDir():
			testcache.Files(file) // a new scenario there must make go test run again
		case strings.EqualFold(filepath.Ext(name), Extension):
			files = append(files, file)
		case isMisnamed(name) || d.Type() == fs.ModeSymlink && isFolder(file):
			others = append(others, file)
		}
		return nil
	})
	return files, others, err
}

// isMisnamed holds for a.txar and a.txtar.txt, and not for an editor's a.txtar~.
func isMisnamed(name string) bool {
	return strings.HasSuffix(name, Extension+".txt") || lint.IsTypo(filepath.Ext(name), Extension) && !strings.Contains(name, Extension)
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// warnOf leaves out what has been found by another path.
func warnOf(passedOver, files []string) (warnings topology.Problems) {
	if len(passedOver) == 0 {
		return nil
	}
	found := map[string]bool{}
	for _, file := range files {
		found[realPath(file)] = true
	}
	for _, name := range passedOver {
		within, _, _ := under(name) // what cannot be read is not worth a warning
		if !slices.ContainsFunc(within, func(file string) bool { return !found[realPath(file)] }) {
			continue
		}
		w := topology.Problem{Pos: topology.Pos{File: name}}
		if isFolder(name) {
			w.Message, w.Fix = "the scenarios in this linked folder are left out", "name it as a path of its own, or remove the link"
		} else {
			w.Message, w.Fix = "this file is left out, as its name does not end in "+Extension, "rename it, if it is a scenario"
		}
		warnings = append(warnings, w)
	}
	return warnings
}

func realPath(name string) string {
	abs, _ := filepath.Abs(name)
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	return abs
}
