package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/owner"
)

// processLimit ends a process that hangs.
const processLimit = 5 * time.Minute

// A process is a program to be timed from its start to its exit.
type process struct {
	args []string
	// success is what it prints once its checks have passed.
	success string
	// observe, if set, runs beside it, and returns once exited is closed.
	observe func(pid int, exited <-chan struct{})
}

// running prepares twomachine run, in which so many scenarios must pass.
func (b *bench) running(ctx context.Context, scenarios int, args ...string) (process, error) {
	command, err := b.command(ctx)
	return process{args: append([]string{command, "run"}, args...), success: fmt.Sprintf("%d passed", scenarios)}, err
}

// run returns what cmd printed, and how long it took.
func (p process) run(cmd *exec.Cmd) ([]byte, time.Duration, error) {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, 0, err
	}
	if p.observe != nil {
		var observing sync.WaitGroup
		defer observing.Wait()
		exited := make(chan struct{})
		defer close(exited)
		observing.Go(func() { p.observe(cmd.Process.Pid, exited) })
	}
	err := cmd.Wait()
	return out.Bytes(), time.Since(start), err
}

// timed returns a trial that gives the seconds which p takes. The trial fails
// unless p exits 0, reports success and has by then removed all that it made.
func (b *bench) timed(p process) trial {
	return func(ctx context.Context) (float64, error) {
		ctx, cancel := context.WithTimeout(ctx, processLimit)
		defer cancel()
		name := filepath.Base(p.args[0])
		cmd := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		cmd.WaitDelay = 30 * time.Second

		out, took, err := p.run(cmd)
		if err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", name, err, out)
		}
		if !bytes.Contains(out, []byte(p.success)) {
			return 0, fmt.Errorf("%s did not print %q:\n%s", name, p.success, out)
		}
		if err := b.checkGone(ctx, cmd.Process.Pid); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		return took.Seconds(), nil
	}
}

// checkGone fails if a process has anything on the daemon. twomachine labels its
// lab with its own ID, and a peer with this process's.
func (b *bench) checkGone(ctx context.Context, pid int) error {
	objects, err := b.client.List(ctx, docker.OwnerLabel, docker.KindContainer, docker.KindNetwork, docker.KindVolume)
	self := string(owner.Self())
	host, _, _ := strings.Cut(self, ".")
	var left []string
	for _, o := range objects {
		if id := o.Labels[docker.OwnerLabel]; id == self || strings.HasPrefix(id, fmt.Sprintf("%s.%d.", host, pid)) {
			left = append(left, fmt.Sprintf("the %s %s", o.Kind, o.Name))
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("it left behind %s", strings.Join(left, ", "))
	}
	return err
}
