package mosh_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

// Only the nightly run has the outage, since mosh takes more than six seconds to report one.
func TestScenarios(t *testing.T) {
	labtest.Client(t)
	path := "roaming.txtar"
	if labtest.Nightly {
		path = "."
	}
	scenariotest.Run(t, path, scenariotest.Options{Strict: true})
}
