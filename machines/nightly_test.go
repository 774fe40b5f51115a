//go:build nightly

package machines_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

// The daemon's default pools hold about 30 networks for all its users.
func TestNightlyLabsOutlastTheDaemonsAddressPools(t *testing.T) {
	client, daemon := labtest.Client(t), connect(t)
	one := func() {
		t.Helper()
		lab, err := daemon.Start(t.Context(), plan(t, pair))
		must(t, err)
		prints(t, lab.Machine("surface"), "ssh engine pwd", "/opt/engine-home")
		must(t, lab.Close())
		if left := labtest.OwnedBy(t, client, os.Getpid()); len(left) > 0 {
			t.Fatalf("a lab left %v", left)
		}
	}
	for range 40 {
		one()
	}
	holdEveryPool(t)
	one()
}

func TestNightlyFortyLabsStandAtOnce(t *testing.T) {
	daemon, lone := connect(t), plan(t, "services: {engine: {}}\nnetworks: {default: {internal: true}}\n")
	labs := map[netip.Addr]*machines.Machine{}
	for range 40 {
		lab, err := daemon.Start(t.Context(), lone)
		must(t, err)
		t.Cleanup(func() { must(t, lab.Close()) })
		labs[lab.Machine("engine").Addr()] = lab.Machine("engine")
	}
	if len(labs) != 40 {
		t.Errorf("40 labs have %d addresses", len(labs))
	}
	for _, engine := range labs {
		prints(t, engine, "ssh engine pwd", "/opt/engine-home")
	}
}

func holdEveryPool(t *testing.T) {
	docker := labtest.Program(t, "docker")
	for i := range 100 {
		name := fmt.Sprintf("twomachine-test-pool-%d-%d", os.Getpid(), i)
		out, err := exec.CommandContext(context.WithoutCancel(t.Context()), docker, "network", "create", "--internal", name).CombinedOutput()
		if strings.Contains(string(out), "address pool") {
			return
		}
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		t.Cleanup(func() { labtest.Output(t, docker, "network", "rm", name) })
	}
	labtest.Unavailable(t, "this daemon's pools hold more than 100 networks")
}

func TestNightlySilenceIsDeathUnlessTheMachineIsFrozen(t *testing.T) {
	lab := start(t, plan(t, pair))
	must(t, lab.Machine("engine").Freeze(t.Context()))
	must(t, labtest.Client(t).Pause(t.Context(), lab.Name()+"-surface"))
	<-lab.Done()
	fails(t, lab.Err(), "the machine surface died: it has not answered for 1m0s; it is paused")
	must(t, lab.Machine("engine").Thaw(t.Context()))
	prints(t, lab.Machine("engine"), "echo alive", "alive")
}
