package threeparties_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestScenarios(t *testing.T) {
	labtest.Client(t)
	scenariotest.Run(t, ".", scenariotest.Options{Strict: true})
}

func TestAShareThatLogsItsTokenFails(t *testing.T) {
	labtest.Client(t)
	dir := t.TempDir()
	labtest.Must(t, os.CopyFS(dir, os.DirFS(".")))
	program, err := os.ReadFile("share")
	labtest.Must(t, err)
	labtest.Write(t, filepath.Join(dir, "share"), []byte(strings.Replace(string(program), `echo "fetched $3"`, `base64 "$2" >&2`, 1)))
	s, err := scenarios.Load(t.Context(), filepath.Join(dir, "hand-over.txtar"), compose.Options{})
	labtest.Must(t, err)
	defer s.Close()
	results, err := scenarios.Run(t.Context(), []*scenarios.Scenario{s}, scenarios.Options{})
	labtest.Must(t, err)
	labtest.Contains(t, results[0].Reason, "the secret TOKEN shows in base64 on peer, in the stderr of ", "peer$ share fetch")
}
