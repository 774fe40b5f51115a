package scenarios

import "github.com/twomachine/twomachine/internal/scenario/discover"

// Find lists scenario files, each once: those named, and every *.txtar under
// the folders named, less hidden ones and those under vendor, node_modules,
// report-files and links to other folders.
// A path that gives none is bad input, reported as [topology.Problems].
func Find(paths ...string) ([]string, error) {
	files, _, err := discover.Files(paths...)
	return files, err
}
