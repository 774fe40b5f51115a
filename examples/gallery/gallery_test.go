package gallery_test

import (
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

// The nightly run runs every scenario. Other runs load every scenario and run two.
func TestGallery(t *testing.T) {
	if labtest.Nightly {
		scenariotest.Run(t, ".", scenariotest.Options{Strict: true})
		return
	}
	files, err := scenarios.Find(".")
	labtest.Must(t, err)
	for _, file := range files {
		s, err := scenarios.Load(t.Context(), file, compose.Options{})
		labtest.Must(t, err)
		labtest.Must(t, s.Close())
	}
	scenariotest.Run(t, "scp-full-disk.txtar")
	scenariotest.Run(t, "rsync-noisy-login.txtar")
}
