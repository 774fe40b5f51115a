//go:build nightly

package scenarios_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestNightlyKindsOfBugThatTakeATrait(t *testing.T) {
	t.Parallel()
	labtest.Client(t)
	scenariotest.Run(t, "testdata/reports/traits.txtar")
}

func TestNightlyOutputBeyondTheLimit(t *testing.T) {
	result, got := transcript(t, "Timeout: 5m\ntimeout 5m\n? surface$ head -c 1025M /dev/zero\n-- compose.yaml --\n"+
		"services: {surface: {}}\n", scenarios.Options{})
	labtest.Contains(t, got, "more than the limit of 1 GiB for one step", "left out]")
	if result.Outcome != scenarios.Failed {
		t.Error(result.Outcome)
	}
}
