//go:build nightly

package remotelane_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestNightlyTheSuitePassesOnABusyHost(t *testing.T) {
	labtest.Client(t)
	for range runtime.NumCPU() {
		// It ends with the test's context.
		labtest.Must(t, exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done").Start())
	}
	for round := range 40 {
		t.Run(fmt.Sprint(round+1), func(t *testing.T) { scenariotest.Run(t, ".") })
	}
}
