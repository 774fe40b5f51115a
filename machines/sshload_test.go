package machines_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

// keepCoresBusy runs one endless loop for each core on each machine, until the test ends. The kernel shares time out by
// container, so a loop elsewhere would seldom interrupt a client or a server.
func keepCoresBusy(t *testing.T, lab *machines.Lab) {
	t.Helper()
	t.Cleanup(func() {
		_, err := lab.Sweep(context.Background())
		must(t, err)
	})
	for _, m := range lab.Machines() {
		sh(t, m, `for core in $(seq $(nproc)); do while :; do :; done >/dev/null 2>&1 & done`)
	}
}

// endings are the ways in which a login can end, each with the status that it must give. $S is a status that changes from login
// to login, and $O holds the options of ssh.
var endings = []struct{ line, status string }{
	{`ssh $O -n engine "exit $S"`, "$S"},
	{`echo in | ssh $O engine "cat; exit $S"`, "$S"},
	{`echo in | ssh $O engine cat`, "0"},
	{`ssh $O -n engine "exec >&- 2>&-; sleep 0.01; exit $S"`, "$S"},
	{`ssh $O -n engine "sleep 0.01 & exit $S"`, "$S"},
	{`ssh $O -n -tt engine "echo out; exit $S"`, "$S"},
	{`ssh $O -n -tt engine "exec <&- >&- 2>&-; sleep 0.01; exit $S"`, "$S"},
	{`yes | ssh $O engine "head -1; exit $S"`, "$S"},
	{`ssh $O -n engine "head -c 300000 /dev/zero; exit $S"`, "$S"},
	{`ssh $O -n -s engine sftp`, "0"},
}

func TestNoExitStatusIsWrongOnBusyCores(t *testing.T) {
	rounds := 2
	if labtest.Nightly {
		rounds = 50
	}
	const shared = "-o ControlMaster=auto -o ControlPersist=60 -o ControlPath=/tmp/master"
	clients := []string{"", "", shared, shared}
	lab := start(t, plan(t, pair))
	surface := lab.Machine("surface")
	sh(t, surface, "ssh -fN "+shared+" engine")
	keepCoresBusy(t, lab)

	var script strings.Builder
	for _, options := range clients {
		fmt.Fprintf(&script, "O='%s'; for S in $(seq %d); do\n", options, rounds)
		for i, ending := range endings {
			fmt.Fprintf(&script, "%s >/dev/null 2>&1; echo $? %s %d $O\n", ending.line, ending.status, i)
		}
		script.WriteString("done &\n")
	}
	results := strings.Split(sh(t, surface, script.String()+"wait"), "\n")
	wrong := 0
	for _, result := range results {
		fields := strings.Fields(result)
		got, want, options := fields[0], fields[1], fields[3:]
		if got != want {
			wrong++
			i, _ := strconv.Atoi(fields[2])
			t.Errorf("%s with the options %q gave status %s; want %s", endings[i].line, options, got, want)
		}
	}
	t.Logf("%d wrong exit statuses in %d logins", wrong, len(results))
	if want := len(clients) * rounds * len(endings); len(results) != want {
		t.Errorf("%d logins ran; want %d", len(results), want)
	}
}

func TestAMachinesCommandOutlivesItsTerminalsStreams(t *testing.T) {
	t.Parallel()
	lab := start(t, plan(t, `
services:
  surface:
    tty: true
    command: [sh, -c, 'trap "echo hung up >/tmp/end; exit" HUP; exec <&- >&- 2>&-; sleep 0.3; echo alive >/tmp/end']
networks: {default: {internal: true}}
`))
	prints(t, lab.Machine("surface"), "until [ -s /tmp/end ]; do sleep 0.01; done; cat /tmp/end", "alive")
}
