package json

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/report/record"
)

// Reports that users have stored must open whole in every later release, so
// these files are never changed. A new version of the format adds one.
func TestStoredReportsOpenWhole(t *testing.T) {
	for version := 1; version <= record.FormatVersion; version++ {
		file := fmt.Sprintf("testdata/version-%d.json", version)
		stored, _ := os.ReadFile(file)
		r, err := Read(file)
		if err != nil {
			t.Fatal(err)
		}
		var again bytes.Buffer
		if err := Write(&again, r); err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(again.String(), "\n")
		for line := range strings.Lines(string(stored)) {
			for len(lines) > 0 && strings.Trim(lines[0], " ,") != strings.Trim(line, " ,\n") {
				lines = lines[1:]
			}
			if len(lines) == 0 {
				t.Fatalf("%s has lost %s", file, line)
			}
			lines = lines[1:]
		}
	}
}

func FuzzRead(f *testing.F) {
	stored, _ := os.ReadFile("testdata/version-1.json")
	f.Add(stored)
	f.Add([]byte(`{"version":1,"scenarios":[{"counts":{"passed":1}}],"results":[{"outcome":"passed"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := filepath.Join(t.TempDir(), FileName)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := Read(file)
		if err != nil {
			return
		}
		defer r.Close()
		merged := record.Merge([]record.Part{{Report: r}}, func(int, string) string { return "" })
		defer merged.Close()
		var out bytes.Buffer
		if err := Write(&out, merged); err != nil || !json.Valid(out.Bytes()) {
			t.Errorf("%v:\n%s", err, &out)
		}
	})
}
