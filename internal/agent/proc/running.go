//go:build linux

package proc

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// startTicks is how much processor time, in hundredths of a second, is sure to
// take a shell past the start of its program. Time on the clock would not do,
// since on a busy host a process may get none of it.
const startTicks = 4

// AwaitRunning returns when child has ended, or when the processes of its session
// are idle or have computed for a while, or when ctx ends.
func AwaitRunning(ctx context.Context, child *Child) {
	awaitIdle(ctx, child, func(p Info) bool { return p.Session == child.PID }, startTicks)
}

// AwaitIdle returns when child has ended, or when the processes with its tag are
// idle, or when ctx ends. A program that is going to fail at once has done so by then.
func AwaitIdle(ctx context.Context, child *Child, tag Tag) {
	awaitIdle(ctx, child, func(p Info) bool { return p.Tag == tag }, math.MaxInt)
}

// awaitIdle takes processes for idle when all their threads have been seen asleep twice in a row.
func awaitIdle(ctx context.Context, child *Child, belongs func(Info) bool, enoughTicks int) {
	for asleep := 0; asleep < 2; {
		select {
		case <-child.Done:
			return
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		processes := Where(belongs)(Scan())
		var ticks int
		for _, p := range processes {
			ticks += p.ticks
		}
		switch {
		case ticks >= enoughTicks:
			return
		case len(processes) == 0 || slices.ContainsFunc(processes, Info.busy):
			asleep = 0
		default:
			asleep++
		}
	}
}

func (p Info) busy() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", p.PID))
	awake := func(thread string) bool {
		_, stat, ok := readStat(thread)
		return !ok || stat[statState] != "S" && stat[statState] != "T"
	}
	// A thread may wake between two looks, so each is taken twice.
	return len(threads) == 0 || slices.ContainsFunc(threads, func(thread string) bool {
		return awake(thread) || p.waitsForDisk(thread) || awake(thread) || p.waitsForDisk(thread)
	})
}

// namesWaits reports whether the kernel says which function a thread sleeps in. Some of the caller's threads are always asleep.
var namesWaits = sync.OnceValue(func() bool {
	files, _ := filepath.Glob("/proc/self/task/*/wchan")
	return slices.ContainsFunc(files, func(file string) bool {
		function, _ := os.ReadFile(file)
		return len(function) > 1
	})
})

// waitsForDisk reports whether a thread that seems asleep may be reading a FUSE file
// system, such as the fuse-overlayfs that some daemons use.
func (p Info) waitsForDisk(thread string) bool {
	var function []byte
	// Without SYS_PTRACE, even root is told this only of its own processes.
	denied := account.User{UID: p.UID, GID: p.gid}.Do(func() error {
		function, _ = os.ReadFile(thread + "/wchan")
		// The link needs the same permission as wchan, which reads as 0 without it.
		_, err := os.Readlink(thread + "/exe")
		return err
	})
	// On a busy processor, a thread stays in the run queue for a while after it falls asleep.
	// Until it leaves the queue, wchan reads as 0 whatever the thread waits for.
	if string(function) == "0" {
		return denied == nil && namesWaits()
	}
	return strings.HasPrefix(string(function), "request_wait_answer") || strings.Contains(string(function), "fuse_")
}
