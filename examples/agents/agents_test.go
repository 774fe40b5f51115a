package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

// The clients are renamed to ones that no host has, so that this never runs a real one.
func TestAnAbsentClientIsNoEvidence(t *testing.T) {
	labtest.Client(t)
	files, err := scenarios.Find(".")
	labtest.Must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		labtest.Must(t, err)
		file = filepath.Join(t.TempDir(), file)
		labtest.Write(t, file, []byte(strings.Replace(string(text), "Programs: ", "Programs: absent-", 1)))
		s, err := scenarios.Load(t.Context(), file, compose.Options{})
		labtest.Must(t, err)
		results, err := scenarios.Run(t.Context(), []*scenarios.Scenario{s}, scenarios.Options{})
		labtest.Must(t, err)
		if r := results[0]; s.Evidence != scenarios.Installed || r.Outcome != scenarios.Unavailable || r.Evidence != "" {
			t.Errorf("%s, of the class %s, gave %+v", file, s.Evidence, r)
		}
		labtest.Contains(t, results[0].Reason, "cannot bring the program absent-")
	}
}
