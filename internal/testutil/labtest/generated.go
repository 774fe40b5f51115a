package labtest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Root returns the path of a file, given its name from the root of this module.
func Root(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "../../..", name)
}

// Promised holds a listing in the folder api to what the code has.
func Promised(t testing.TB, listing string, lines []string) {
	t.Helper()
	name := "api/" + listing
	old, _ := os.ReadFile(Root(name)) // a new listing is all difference
	reconcile(t, name, string(old), strings.Join(lines, "\n")+"\n")
}

// Generated holds a table of a page to what the code has. The page has it between
// the lines <!-- generated: PART --> and <!-- end -->. The first row is its head.
func Generated(t testing.TB, page, part string, rows [][]string) {
	t.Helper()
	old, err := os.ReadFile(Root(page))
	Must(t, err)
	begin, end := "<!-- generated: "+part+" -->\n", "<!-- end -->\n"
	before, rest, begun := strings.Cut(string(old), begin)
	_, after, ended := strings.Cut(rest, end)
	if !begun || !ended {
		t.Fatalf("%s has no generated part called %q", page, part)
	}
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		if table.WriteString("|\n"); i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	reconcile(t, page, string(old), before+begin+table.String()+end+after)
}

func reconcile(t testing.TB, name, old, wanted string) {
	t.Helper()
	if os.Getenv("TWOMACHINE_GENERATE") != "" {
		Must(t, os.WriteFile(Root(name), []byte(wanted), 0o644))
	} else if old != wanted {
		t.Errorf("if this is meant, run scripts/generate\n%s", udiff.Unified(name, "the code", old, wanted))
	}
}
