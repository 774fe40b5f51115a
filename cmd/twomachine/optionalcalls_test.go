//go:build nightly

package main

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestNightlyARunDoesWithoutTheOptionalCalls(t *testing.T) {
	client := labtest.Client(t)
	proxy := labtest.NewProxy(t, client.Endpoint.Host)
	for _, fault := range []labtest.Fault{labtest.Dropped, labtest.Status500, labtest.Stalled} {
		before := proxy.Hits()
		proxy.Break(`GET /containers/.+/archive`, fault)
		dir := folder(t, "a.txtar", "Timeout: 5m\ntimeout 5m\nsurface$ head -c 33M /dev/zero >large\nartifact surface:large\n"+oneMachine)
		exits(t, 0, dir, "run", "--report", "out", "--docker-host", proxy.URL)
		equal(t, labtest.Output(t, "find", dir, "-name", "large", "-printf", "%s"), "34603008")

		for _, pattern := range []string{`GET /info`, `GET /events`} {
			proxy.Break(pattern, fault)
			run := begin(t, folder(t, "a.txtar", "surface# echo 1000 >/proc/1/oom_score_adj; tail /dev/zero\n-- compose.yaml --\n"+
				"services: {surface: {mem_limit: 48m, memswap_limit: 48m}}\n"),
				"run", "--docker-host", proxy.URL)
			run.end(t, 1)
			contains(t, run.seen, "was killed, from outside or for want of memory")
		}
		if proxy.Hits() < before+3 {
			t.Errorf("only %d calls were broken", proxy.Hits()-before)
		}
	}
}
