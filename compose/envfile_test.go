package compose

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

// Reading a valid file one statement at a time must give the same result as compose-go reading the whole file. Every
// problem must point at a line of the file.
func FuzzEnvFile(f *testing.F) {
	f.Add("A=1 # c\nexport B=\"$A\n\\\"\"\n  C: '$A'\nD=${E:-$A}\n")
	f.Add("A='open\n=\nB C\n")
	f.Fuzz(func(t *testing.T, text string) {
		decoded, bad := textfile.Decode([]byte(text))
		if bad != nil {
			return
		}
		file := filepath.Join(t.TempDir(), ".env")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		r, got := &report{}, variables{}
		envFile{path: file}.readInto(r, got, nil)
		for _, p := range r.problems {
			if p.Pos.Line < 1 || p.Pos.Line > 1+strings.Count(string(decoded), "\n") || p.Fix == "" {
				t.Errorf("a problem with no place or no fix: %v", p)
			}
		}
		if len(r.problems) > 0 {
			return
		}
		want, err := dotenv.UnmarshalWithLookup(string(decoded)+"\n", func(string) (string, bool) { return "", false })
		if err == nil && !maps.Equal(got, want) {
			t.Errorf("read %q, and compose-go %q", got, want)
		}
	})
}
