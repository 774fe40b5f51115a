package scenarios_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

func TestAWatchThatIsForbiddenCouldNotRunHere(t *testing.T) {
	t.Parallel()
	result, out := transcript(t, `Watch: paths
! surface$ cat $engine_home/unseen
-- compose.yaml --
services:
  surface:
    security_opt: ['seccomp={"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["ptrace"], "action": "SCMP_ACT_ERRNO"}]}']
  engine: {}
`, scenarios.Options{})
	labtest.Contains(t, result.Reason, "paths cannot be watched on surface", "ptrace: operation not permitted")
	if result.Outcome != scenarios.Unavailable {
		t.Errorf("%s:\n%s", result.Outcome, out)
	}
}
