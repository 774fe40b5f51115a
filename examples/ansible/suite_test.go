package ansible_test

import (
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

// Only the nightly run starts the labs, because their image takes minutes to make.
func TestScenarios(t *testing.T) {
	files, err := scenarios.Find(".")
	labtest.Must(t, err)
	for _, file := range files {
		s, err := scenarios.Load(t.Context(), file, compose.Options{})
		labtest.Must(t, err)
		labtest.Must(t, s.Warnings.Err())
		labtest.Must(t, s.Close())
	}
	if labtest.Nightly {
		labtest.Client(t)
		labtest.Program(t, "mmdebstrap")
		labtest.Output(t, "./make-image")
		scenariotest.Run(t, ".", scenariotest.Options{Strict: true})
	}
}
