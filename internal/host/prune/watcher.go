package prune

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/owner"
)

// The watcher is this same program, started again in a new session with watcherVariable set. It takes over in init,
// before main or TestMain, so it works both in the command and in a user's test binary. It reads a pipe from the owner,
// in which each line is the current number of holds. The pipe closes when the owner exits for any reason.
const watcherVariable = "TWOMACHINE_WATCHER"

// A call that the owner made just before it died can take effect much later, so the watcher keeps checking until it has
// found nothing for this long.
const quietPeriod = 10 * time.Second

type watcherConfig struct {
	Owner    owner.ID
	Endpoint docker.Endpoint
}

func init() {
	if encoded := os.Getenv(watcherVariable); encoded != "" {
		var o watcherConfig
		if err := json.Unmarshal([]byte(encoded), &o); err != nil {
			fmt.Fprintf(os.Stderr, "twomachine: %s is an internal variable; unset it\n", watcherVariable)
			os.Exit(2)
		}
		// These signals arrive when a whole CI job is cancelled, which is when the watcher is needed.
		signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		o.watch(os.Stdin)
		os.Exit(0)
	}
}

func (o watcherConfig) watch(pipe io.Reader) {
	holds := "0"
	lines := bufio.NewScanner(pipe)
	for lines.Scan() {
		holds = lines.Text()
	}
	if holds == "0" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	c, err := docker.Connect(ctx, o.Endpoint)
	if err != nil {
		return // the next run that reaches the daemon prunes it
	}
	for last := time.Now(); time.Since(last) < quietPeriod && ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if found, _ := c.RemoveLabelled(ctx, docker.OwnerLabel+"="+string(o.Owner)); found > 0 {
			last = time.Now()
		}
		unfinished, _ := unfinishedVolumes(ctx, c)
		for _, v := range unfinished {
			if owner.ID(v.Labels[docker.WriterLabel]) == o.Owner {
				_ = c.Remove(ctx, v) // tried again in the next round
			}
		}
		owner.RemoveTemp(func(id owner.ID) bool { return id == o.Owner })
	}
}

type watcher struct {
	pipe  io.WriteCloser
	holds int
}

var (
	watchersMu sync.Mutex
	watchers   = map[string]*watcher{} // by daemon
)

// Hold ensures that, if this process dies before release is called, the watcher removes every object with this
// process's owner label from the daemon. Call Hold before creating anything on the daemon.
func Hold(e docker.Endpoint) (release func(), err error) {
	watchersMu.Lock()
	defer watchersMu.Unlock()
	w := watchers[e.Host]
	if w == nil {
		w = &watcher{}
		watchers[e.Host] = w
	}
	w.holds++
	if w.pipe == nil || w.sendHolds() != nil { // someone may have killed the previous watcher
		if err := w.start(e); err != nil {
			w.holds--
			return nil, fmt.Errorf("starting the clean-up watcher: %w", err)
		}
	}
	return sync.OnceFunc(func() {
		watchersMu.Lock()
		defer watchersMu.Unlock()
		w.holds--
		_ = w.sendHolds() // a dead watcher needs no update
	}), nil
}

func (w *watcher) sendHolds() error {
	_, err := fmt.Fprintln(w.pipe, w.holds)
	return err
}

func (w *watcher) start(e docker.Endpoint) error {
	encoded, err := json.Marshal(watcherConfig{Owner: owner.Self(), Endpoint: e})
	if err != nil {
		return err
	}
	self := "/proc/self/exe" // still there if the file has been replaced or removed
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return err
		}
	}
	cmd := exec.Command(self)
	cmd.Args = []string{"twomachine-watcher"}
	cmd.Env = append(os.Environ(), watcherVariable+"="+string(encoded))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	w.pipe = pipe
	go func() { _ = cmd.Wait() }()
	return w.sendHolds()
}
