//go:build linux

package agent

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// countMemoryKills reads the container's cgroup, of version 2 or else 1. Where
// that is hidden, it knows of none.
func countMemoryKills(context.Context, wire.None) (int, error) {
	if own, _ := os.ReadFile("/proc/self/cgroup"); strings.HasPrefix(string(own), "0::") {
		// The path is "/" unless the container shares the host's cgroup namespace.
		return killsIn("/sys/fs/cgroup" + strings.TrimSpace(string(own[3:])) + "/memory.events"), nil
	}
	return killsIn("/sys/fs/cgroup/memory/memory.oom_control"), nil
}

func killsIn(file string) int {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if count, found := strings.CutPrefix(line, "oom_kill "); found {
			n, _ := strconv.Atoi(strings.TrimSpace(count))
			return n
		}
	}
	return 0
}
