package remotelane_test

import (
	"testing"

	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestScenarios(t *testing.T) { scenariotest.Run(t, ".", scenariotest.Options{Strict: true}) }
