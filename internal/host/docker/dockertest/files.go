package dockertest

import (
	"path/filepath"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// Folder is labtest.Files for files that an archive cannot hold byte for byte.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, files)
	return dir
}

// Write writes files below dir, as labtest.Write does.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		labtest.Write(t, filepath.Join(dir, name), []byte(text))
	}
}
