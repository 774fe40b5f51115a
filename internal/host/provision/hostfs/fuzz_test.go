package hostfs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The loader's path is overwritten in a copy of the file, so the reported offset must be right.
func FuzzInspect(f *testing.F) {
	f.Add("#! /usr/bin/env  sh\n")
	if program, err := os.ReadFile("/bin/true"); err == nil {
		f.Add(string(program))
	}
	f.Fuzz(func(t *testing.T, data string) {
		file := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(file, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		b, err := inspect(file)
		if err == nil && b.loader != "" && strings.TrimRight(data[b.loaderOffset:b.loaderOffset+b.loaderSize], "\x00") != b.loader {
			t.Errorf("the loader %q is not at %d", b.loader, b.loaderOffset)
		}
	})
}
