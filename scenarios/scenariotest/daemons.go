package scenariotest

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/machines"
)

// shared holds the daemons of [Main], by Options.DockerHost. The map is nil without it.
var shared struct {
	sync.Mutex
	daemons map[string]*machines.Daemon
}

// Main runs the tests, and lets each call of [Lab] use the networks and containers that an
// earlier one has left, which is many times quicker. It returns when they
// are gone.
//
//	func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m)) }
func Main(m *testing.M) (exitCode int) {
	shared.daemons = map[string]*machines.Daemon{}
	exitCode = m.Run()
	shared.Lock()
	defer shared.Unlock()
	for _, daemon := range shared.daemons {
		if err := daemon.Close(); err != nil {
			fmt.Fprintln(os.Stderr, display.Plain(err.Error()))
			exitCode = max(exitCode, 1)
		}
	}
	shared.daemons = nil
	return exitCode
}

func (o Options) connect(t testing.TB, several bool) (*machines.Daemon, error) {
	return machines.Connect(t.Context(), machines.Options{
		DockerHost: o.DockerHost, Reuse: several && !o.Fresh, Progress: func(line string) { t.Log(display.Plain(line)) },
	})
}

func disconnect(t testing.TB, daemon *machines.Daemon) {
	if daemon == nil {
		return
	}
	if err := daemon.Close(); err != nil { // the watcher tries again
		t.Error(display.Plain(err.Error()))
	}
}

// daemonForLab returns one that lasts as long as the test, or longer.
func (o Options) daemonForLab(t testing.TB) (*machines.Daemon, error) {
	if daemon, err := o.sharedDaemon(t); daemon != nil || err != nil {
		return daemon, err
	}
	daemon, err := o.connect(t, false)
	t.Cleanup(func() { disconnect(t, daemon) })
	return daemon, err
}

// sharedDaemon returns nil and no error if there is to be none.
func (o Options) sharedDaemon(t testing.TB) (*machines.Daemon, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.daemons == nil || o.Fresh {
		return nil, nil
	}
	if daemon := shared.daemons[o.DockerHost]; daemon != nil {
		daemon.Refresh() // a test may have changed a program since
		return daemon, nil
	}
	daemon, err := machines.Connect(t.Context(), machines.Options{
		DockerHost: o.DockerHost, Reuse: true, Progress: func(line string) { fmt.Fprintln(os.Stderr, display.Plain(line)) },
	})
	if err == nil {
		shared.daemons[o.DockerHost] = daemon
	}
	return daemon, err
}
