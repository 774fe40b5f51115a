//go:build linux

package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const mountsKey = "the mounts"

// kernelState describes, part by part, what the kernel keeps for a container that is not on its
// disk and outlives its processes. Root can change these, and later processes would inherit them.
func kernelState() map[string]string {
	read := func(names ...string) (text string) {
		for _, name := range names {
			data, _ := os.ReadFile(name) // what a kernel lacks is always empty
			text += string(data)
		}
		return text
	}
	var status string
	for line := range strings.Lines(read("/proc/self/status")) {
		name, _, _ := strings.Cut(line, ":")
		if slices.Contains([]string{"Uid", "Gid", "Groups", "CapEff", "CapBnd", "NoNewPrivs", "Seccomp", "Cpus_allowed", "Mems_allowed"}, name) {
			status += line
		}
	}
	const thisProcess = 1 // IOPRIO_WHO_PROCESS
	ioPriority, _, _ := unix.Syscall(unix.SYS_IOPRIO_GET, thisProcess, uintptr(os.Getpid()), 0)
	scheduling, _ := unix.SchedGetAttr(os.Getpid(), 0)
	kills, _ := countMemoryKills(context.Background(), false)
	return map[string]string{
		mountsKey:                       read("/proc/self/mountinfo"),
		"the System V objects":          read("/proc/sysvipc/shm", "/proc/sysvipc/msg", "/proc/sysvipc/sem"),
		"the limits of process 1":       read("/proc/self/limits", "/proc/self/oom_score_adj", "/proc/self/coredump_filter"),
		"the priority of process 1":     fmt.Sprint(ioPriority, scheduling),
		"the rights of process 1":       status,
		"the count of kills for memory": strconv.Itoa(kills),
	}
}
