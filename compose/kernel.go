package compose

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/topology"
)

// The names that Linux and the daemon accept. They are listed here because the host that checks a file may not be the
// host that runs it.
var (
	capabilities = strings.Fields(`AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN
		DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE
		MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN
		SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM`)
	ulimits = strings.Fields(`as core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack`)
	signals = strings.Fields(`ABRT ALRM BUS CHLD CLD CONT FPE HUP ILL INT IO IOT KILL PIPE POLL PROF PWR QUIT RTMAX RTMIN SEGV
		STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ`)
	// namespacedSysctls are the per-container sysctls other than net.* and fs.mqueue.*.
	namespacedSysctls = strings.Fields(`kernel.domainname kernel.msgmax kernel.msgmnb kernel.msgmni kernel.sem
		kernel.shm_rmid_forced kernel.shmall kernel.shmmax kernel.shmmni`)
)

// checkKernel refuses the settings with which no container would start.
func (s *service) checkKernel() {
	s.checkCapabilities("cap_add", s.config.CapAdd)
	s.checkCapabilities("cap_drop", s.config.CapDrop)
	s.checkUlimits(s.plan.Container.Ulimits)
	s.checkMemory(s.plan.Container.Limits)
	s.checkSysctls()
	s.checkStopSignal()
}

func (s *service) checkCapabilities(key string, written []string) {
	for _, text := range written {
		name := strings.TrimPrefix(strings.ToUpper(text), "CAP_")
		if !slices.Contains(capabilities, name) && !strings.EqualFold(text, "ALL") {
			s.refuse(s.itemAt(hasText(text), key), suggest(name, capabilities, "use ALL, or a name from capabilities(7) such as NET_ADMIN"),
				"unknown capability %q in %s", text, key)
		}
	}
}

func (s *service) checkUlimits(limits []topology.Ulimit) {
	for _, u := range limits {
		switch {
		case !slices.Contains(ulimits, u.Name):
			s.refuse(s.at("ulimits", u.Name), hint.Choose(u.Name, ulimits), "unknown ulimit %q", u.Name)
		case uint64(u.Soft) > uint64(u.Hard): // unsigned, since -1 means no limit
			s.refuse(s.at("ulimits", u.Name, "soft"), "lower soft or raise hard; -1 means no limit",
				"the soft limit of %s, %d, is above its hard limit, %d", u.Name, u.Soft, u.Hard)
		}
	}
}

func (s *service) checkMemory(l topology.Limits) {
	const least = 6 << 20
	check := func(size int64, key, deployed string) {
		pos := s.at("deploy", "resources", deployed, "memory")
		if s.find(key) != nil {
			pos = s.at(key)
		}
		if size != 0 && size < least {
			s.refuse(pos,
				"write 6m or more; a number with no unit counts bytes", "%d bytes of memory is less than the 6 MiB that the daemon requires", size)
		}
	}
	check(l.Memory, "mem_limit", "limits")
	check(l.MemoryReservation, "mem_reservation", "reservations")
}

func (s *service) checkSysctls() {
	for written := range s.config.Sysctls {
		name := strings.ReplaceAll(written, "/", ".")
		if strings.HasPrefix(name, "net.") || strings.HasPrefix(name, "fs.mqueue.") || slices.Contains(namespacedSysctls, name) {
			continue
		}
		fix := "set it on the daemon's host; a container has only net.*, fs.mqueue.*, " + strings.Join(namespacedSysctls, ", ")
		if name == "kernel.hostname" {
			fix = "use the key hostname"
		} else {
			fix = suggest(name, namespacedSysctls, fix)
		}
		pos := s.itemAt(func(n *node) bool { return n.key == written || strings.Split(n.text(), "=")[0] == written }, "sysctls")
		s.refuse(pos, fix, "the sysctl %q cannot be set for one container", written)
	}
}

func (s *service) checkStopSignal() {
	written := s.config.StopSignal
	name := strings.TrimPrefix(strings.ToUpper(written), "SIG")
	if written != "" && !slices.Contains(signals, name) && !isNumberedSignal(written, name) {
		fix := "write a name such as SIGTERM, or a number from 1 to 64"
		// The names are too short for edit distance alone.
		if best := hint.Closest(name, signals); best != "" && strings.HasPrefix(best, name[:1]) {
			fix = "did you mean SIG" + best + "?"
		}
		s.refuse(s.at("stop_signal"), fix, "unknown signal %q", written)
	}
}

// isNumberedSignal reports whether a signal is a number or a real-time signal. name is written in upper case without SIG.
func isNumberedSignal(written, name string) bool {
	within := func(text, prefix string, most int) bool {
		digits, ok := strings.CutPrefix(text, prefix)
		n, err := strconv.Atoi(digits)
		return ok && err == nil && n >= 1 && n <= most
	}
	return within(written, "", 64) || within(name, "RTMIN+", 15) || within(name, "RTMAX-", 14)
}
