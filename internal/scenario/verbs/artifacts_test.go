package verbs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/internal/text/leak"
)

// Spelling out a colon makes one name of two, so a file meets a link.
func TestAnArtifactLeadsNowhereOutsideItsFolder(t *testing.T) {
	dir := labtest.Files(t, "-- outside --\nprecious\n-- from/a: --\nnew\n-- from/b: --\nnew\n")
	for name, target := range map[string]string{"a%3A": "../outside", "b%3A": dir + "/outside", "up": "..", "round": "up/outside"} {
		labtest.Must(t, os.Symlink(target, filepath.Join(dir, "from", name)))
	}
	_, err := copyMasked(leak.New(), dir+"/from", dir+"/to")
	labtest.Must(t, err)
	if text, _ := os.ReadFile(dir + "/outside"); string(text) != "precious\n" {
		t.Errorf("the file outside now holds %q", text)
	}
	if _, err := os.Stat(dir + "/to/round"); err == nil {
		t.Error("a link leads outside")
	}
}
