package machines_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

var must, contains, fails = labtest.Must, labtest.Contains, labtest.Fails

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() && flag.Lookup("test.skip").Value.String() == "" {
		_ = flag.Set("test.skip", "^Example$") // it needs a daemon, and an example cannot skip itself
	}
	os.Exit(m.Run())
}

// pair is the smallest lab that has SSH in it.
const pair = `
services: {surface: {}, engine: {}}
networks: {default: {internal: true}}
`

// plan loads an archive for labtest.Files, in which BUSYBOX names that image.
func plan(t *testing.T, archive string) *topology.Topology {
	t.Helper()
	if strings.Contains(archive, "BUSYBOX") {
		archive = strings.ReplaceAll(archive, "BUSYBOX", labtest.BusyBox(t))
	}
	return planIn(t, labtest.Files(t, archive))
}

func planIn(t *testing.T, dir string) *topology.Topology {
	t.Helper()
	loaded, err := compose.Load(t.Context(), compose.Options{Dir: dir})
	must(t, err)
	return loaded
}

func connect(t *testing.T) *machines.Daemon {
	t.Helper()
	labtest.SkipIfShort(t)
	daemon, err := machines.Connect(t.Context(), machines.Options{})
	if errors.Is(err, machines.ErrUnavailable) {
		labtest.Unavailable(t, err.Error())
	}
	must(t, err)
	t.Cleanup(func() { must(t, daemon.Close()) })
	return daemon
}

func start(t *testing.T, plan *topology.Topology) *machines.Lab {
	t.Helper()
	lab, err := connect(t).Start(t.Context(), plan)
	must(t, err)
	t.Cleanup(func() { must(t, lab.Close()) })
	return lab
}

// refuse returns why a lab does not start, having checked that it left nothing.
// That takes a test that runs beside no other.
func refuse(ctx context.Context, t *testing.T, plan *topology.Topology) error {
	t.Helper()
	lab, err := connect(t).Start(ctx, plan)
	if err == nil {
		must(t, lab.Close())
		t.Fatal("the lab started")
	}
	if left := labtest.OwnedBy(t, labtest.Client(t), os.Getpid()); len(left) > 0 {
		t.Errorf("a start that failed left %v", left)
	}
	return err
}

// sh returns what a line printed, less its final newline. It must exit 0.
func sh(t *testing.T, m *machines.Machine, line string) string {
	t.Helper()
	res, err := m.Run(t.Context(), line)
	if err != nil || res.Status != 0 {
		t.Fatalf("%s$ %s: status %d, error %v\n%s%s", m.Name(), line, res.Status, err, res.Stdout, res.Stderr)
	}
	return strings.TrimSuffix(res.Stdout, "\n")
}

// prints checks what a line prints.
func prints(t *testing.T, m *machines.Machine, line, want string) {
	t.Helper()
	if got := sh(t, m, line); got != want {
		t.Errorf("%s$ %s\n got %q\nwant %q", m.Name(), line, got, want)
	}
}

// denies checks that a line fails, and says why.
func denies(t *testing.T, m *machines.Machine, line, why string) {
	t.Helper()
	res, err := m.Run(t.Context(), line)
	must(t, err)
	if res.Status == 0 || !strings.Contains(res.Stdout+res.Stderr, why) {
		t.Errorf("%s$ %s: want a failure with %q, got %+v", m.Name(), line, why, res)
	}
}
