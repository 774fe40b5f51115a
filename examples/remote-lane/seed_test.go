package remotelane_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const ordinaryLane = "./examples/remote-lane/lane"

// seededLane is the package of lane with a bug in it. It exists only in the
// overlay that seed gives to the go command. Unlike a copy in a temporary
// folder it has the same path in every run, so its builds and volumes are reused.
func seededLane(bug string) string { return "./examples/remote-lane/seeded/" + bug + "/lane" }

// seed makes the seededLane of each bug buildable until the test ends.
func seed(t *testing.T, bugs []string) {
	t.Helper()
	scratch := t.TempDir()
	root, err := filepath.Abs("../..")
	labtest.Must(t, err)
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for _, bug := range bugs {
		for name, text := range seededSource(t, bug) {
			file := filepath.Join(scratch, bug, name)
			labtest.Write(t, file, []byte(text))
			overlay.Replace[filepath.Join(root, seededLane(bug), name)] = file
		}
	}
	data, err := json.Marshal(overlay)
	labtest.Must(t, err)
	file := filepath.Join(scratch, "overlay.json")
	labtest.Write(t, file, data)
	t.Setenv("GOFLAGS", fmt.Sprintf(`%s "-overlay=%s"`, os.Getenv("GOFLAGS"), file))
}

// seededSource returns lane's files by name, with the edits of testdata/bugs/BUG.bug.
func seededSource(t *testing.T, bug string) map[string]string {
	t.Helper()
	files, _ := filepath.Glob("lane/*.go")
	source := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		labtest.Must(t, err)
		source[filepath.Base(file)] = string(data)
	}
	patch := filepath.Join("testdata", "bugs", bug+".bug")
	edits, err := txtar.ParseFile(patch)
	labtest.Must(t, err)
	for _, edit := range edits.Files {
		if source[edit.Name], err = apply(source[edit.Name], string(edit.Data)); err != nil {
			t.Fatalf("%s: %s: %v", patch, edit.Name, err)
		}
	}
	return source
}

// apply takes the lines of one hunk of a unified diff. The hunk is found by
// its text alone, so that it survives edits elsewhere in the file.
func apply(text, hunk string) (string, error) {
	var before, after string
	for line := range strings.Lines(hunk) {
		switch mark, rest := line[0], line[1:]; mark {
		case ' ':
			before, after = before+rest, after+rest
		case '-':
			before += rest
		case '+':
			after += rest
		default:
			return "", fmt.Errorf("%q does not begin with a space, - or +", line)
		}
	}
	if n := strings.Count(text, "\n"+before); n != 1 {
		return "", fmt.Errorf("these lines are there %d times, not once:\n%s", n, before)
	}
	return strings.Replace(text, "\n"+before, "\n"+after, 1), nil
}
