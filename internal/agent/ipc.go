//go:build linux

package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/disk"
)

// removeIPC removes every System V object and POSIX message queue.
func removeIPC() {
	if queues, err := os.OpenFile("/dev/mqueue", os.O_RDONLY|unix.O_NOFOLLOW, 0); err == nil {
		defer queues.Close()
		disk.Empty(queues)
	}
	for kind, call := range map[string]uintptr{"shm": unix.SYS_SHMCTL, "msg": unix.SYS_MSGCTL, "sem": unix.SYS_SEMCTL} {
		table, _ := os.ReadFile("/proc/sysvipc/" + kind)
		header, rows, _ := strings.Cut(string(table), "\n")
		owner := slices.Index(strings.Fields(header), "uid")
		for row := range strings.Lines(rows) {
			fields := strings.Fields(row)
			id, _ := strconv.Atoi(fields[1])
			uid, _ := strconv.Atoi(fields[owner])
			// Only its owner may remove it. If that fails, it stays.
			_ = account.User{UID: uid}.Do(func() error {
				_, _, errno := unix.Syscall(call, uintptr(id), unix.IPC_RMID, unix.IPC_RMID) // semctl has the command one place later
				return errno
			})
		}
	}
}
