package compose_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/topology"
)

// unpack writes an archive to a new folder and returns that. The text before
// its first file, if any, is compose.yaml.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "café project")
	a := txtar.Parse([]byte(strings.TrimPrefix(archive, "\n")))
	if len(a.Comment) > 0 {
		write(t, filepath.Join(dir, "compose.yaml"), string(a.Comment))
	}
	for _, f := range a.Files {
		write(t, filepath.Join(dir, f.Name), string(f.Data))
	}
	return dir
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, opts compose.Options) *topology.Topology {
	t.Helper()
	return mustLoadFrom(t, compose.Options{}, opts)
}

func mustLoadFrom(t *testing.T, origin, opts compose.Options) *topology.Topology {
	t.Helper()
	opts.GoDir, opts.Locate = origin.GoDir, origin.Locate
	got, err := compose.Load(t.Context(), opts)
	if err != nil {
		t.Fatalf("refused:\n%v", err)
	}
	return got
}

// load loads an archive with no positions, so that values are easy to compare.
func load(t *testing.T, archive string) (got *topology.Topology, dir string) {
	t.Helper()
	dir = unpack(t, archive)
	return mustLoadFrom(t, nowhere, compose.Options{Dir: dir}), dir
}

var nowhere = compose.Options{Locate: func(topology.Pos) topology.Pos { return topology.Pos{} }}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", what, show(t, got), show(t, want))
	}
}

func show[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func problemsOf(t *testing.T, err error) topology.Problems {
	t.Helper()
	problems, ok := errors.AsType[topology.Problems](err)
	if !ok {
		t.Fatalf("got %v, want topology.Problems", err)
	}
	return problems
}

func wantRefusal(t *testing.T, opts compose.Options, text string) {
	t.Helper()
	_, err := compose.Load(t.Context(), opts)
	if got := problemsOf(t, err).Error(); !strings.Contains(got, text) {
		t.Errorf("got:\n%.2000s\nwant a problem with %q", got, text)
	}
}

func checkComplete(t *testing.T, problems topology.Problems) {
	t.Helper()
	for _, p := range problems {
		if p.Pos.File == "" || p.Pos.Line == 0 || p.Pos.Column == 0 || p.Fix == "" {
			t.Errorf("this lacks a file, line, column or fix: %v", p)
		}
	}
}
