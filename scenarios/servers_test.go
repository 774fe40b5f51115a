package scenarios_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestServers(t *testing.T) {
	labtest.Client(t)
	t.Parallel()
	for _, program := range []string{"/usr/sbin/sshd", "sudo", "rsync"} {
		labtest.Program(t, program)
	}
	scenariotest.Run(t, "testdata/servers", scenariotest.Options{Strict: true})
}
