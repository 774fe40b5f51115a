package scenarios_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

func TestAnMTUThatLosesNothingFails(t *testing.T) {
	t.Parallel()
	_, out := transcript(t, `link surface engine mtu 1000
link surface engine mtu 100
surface$ bash -c 'head -c 200 /dev/zero >/dev/udp/engine/9'
surface$ bash -c ': >/dev/tcp/engine/22'
`, scenarios.Options{})
	labtest.Contains(t, out, "s.txtar:1: link surface engine mtu 1000\n    error:  it lost nothing", "failed: s.txtar:1")
}

func TestFaultsAreCheckedAgainstTheNetworks(t *testing.T) {
	_, problems := load(t, `link surface engine mtu 1500
link surface engine mtu 9000
move alone
move guest
link surface engine crash engine after 1M
thaw engine
-- compose.yaml --
services:
  surface: {}
  engine: {}
  alone: {image: busybox, network_mode: none}
  guest: {image: busybox, networks: [theirs]}
networks:
  default: {driver_opts: {com.docker.network.driver.mtu: 9000}}
  theirs: {external: true}
`)
	if len(problems) != 4 {
		t.Fatalf("want 4 problems, got:\n%v", problems)
	}
	labtest.Contains(t, problems.Error(), "s.txtar:2:25: an mtu of 9000 would lose nothing",
		"s.txtar:3:6: cannot move alone, which is on no network", "s.txtar:4:6: cannot move guest, since",
		"s.txtar:6:1: cannot thaw engine, which has crashed")
}
