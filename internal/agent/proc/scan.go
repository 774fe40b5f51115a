//go:build linux

package proc

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// An Info is what /proc says of a live process.
type Info struct {
	PID, Parent, Session int
	UID                  int
	Args                 []string
	// Tag is the process's own or, if it has removed that, its nearest ancestor's.
	Tag Tag
	// Entered is set for what came into the container from outside, as by
	// docker exec, and for its descendants.
	Entered bool

	comm    string
	started string
	gid     int
	// ticks is the processor time of the process and of the children that it has waited for.
	ticks int
}

// Scan lists the live processes other than the caller, by PID.
func Scan() []Info {
	all := inspectAll()
	slices.SortFunc(all, func(a, b Info) int { return a.PID - b.PID })
	all = slices.CompactFunc(all, func(a, b Info) bool { return a.PID == b.PID })
	for i := range all {
		for p, hops := all[i], 0; all[i].Tag == Untagged && hops < len(all); hops++ {
			all[i].Entered = p.Parent == 0
			parent, found := slices.BinarySearchFunc(all, p.Parent, func(q Info, pid int) int { return q.PID - pid })
			if !found {
				break
			}
			p = all[parent]
			all[i].Tag = p.Tag
		}
	}
	return all
}

// Owner describes the process that a thread belongs to. Of one that is ending,
// some fields may be missing.
func Owner(thread int) Info {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	pid := thread
	_, _ = fmt.Sscan(rest, &pid)
	p, _ := inspect(pid)
	if p.PID = pid; p.Tag == Untagged {
		all := Scan()
		if i := slices.IndexFunc(all, func(q Info) bool { return q.PID == pid }); i >= 0 {
			return all[i]
		}
	}
	return p
}

// inspectAll may list a process twice. One that keeps forking and exiting is
// gone from any listing before it is read, so the numbers given out meanwhile
// are tried too, until there are no new ones.
func inspectAll() (all []Info) {
	add := func(pid int) {
		if p, alive := inspect(pid); alive && pid != os.Getpid() {
			all = append(all, p)
		}
	}
	tried := lastPID()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			add(pid)
		}
	}
	const maxTries = 10_000
	for limit := tried + maxTries; tried < min(lastPID(), limit); tried++ {
		add(tried + 1)
	}
	return all
}

// lastPID returns the latest process number that this namespace gave out.
func lastPID() int {
	data, _ := os.ReadFile("/proc/loadavg") // without it, nothing is new
	text := strings.TrimSpace(string(data))
	pid, _ := strconv.Atoi(text[strings.LastIndexByte(text, ' ')+1:])
	return pid
}

// Fields of /proc/PID/stat, counted from the one after the name.
const (
	statState, statParent, statSession, statThreads, statStarted = 0, 1, 3, 17, 19
	statFirstTime, statLastTime                                  = 11, 14
)

func readStat(dir string) (comm string, fields []string, ok bool) {
	data, _ := os.ReadFile(dir + "/stat")
	stat := string(data)
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if open < 0 || end < open {
		return "", nil, false
	}
	fields = strings.Fields(stat[end+1:])
	return stat[open+1 : end], fields, len(fields) > statStarted
}

func inspect(pid int) (Info, bool) {
	dir := "/proc/" + strconv.Itoa(pid)
	comm, stat, ok := readStat(dir)
	// A process whose first thread has exited shows as a zombie while the others run on.
	if !ok || stat[statState] == "X" || stat[statState] == "Z" && stat[statThreads] == "1" {
		return Info{}, false
	}
	p := Info{PID: pid, comm: comm, started: stat[statStarted], Tag: readTag(dir)}
	p.Parent, _ = strconv.Atoi(stat[statParent])
	p.Session, _ = strconv.Atoi(stat[statSession])
	for _, field := range stat[statFirstTime : statLastTime+1] {
		ticks, _ := strconv.Atoi(field)
		p.ticks += ticks
	}
	if cmdline, _ := os.ReadFile(dir + "/cmdline"); len(cmdline) > 0 {
		p.Args = strings.Split(strings.TrimRight(string(cmdline), "\x00"), "\x00")
	}
	// This is read last, so a process that went meanwhile is not listed in part.
	status, _ := os.ReadFile(dir + "/status")
	_, uids, _ := strings.Cut(string(status), "\nUid:")
	_, err := fmt.Sscan(uids, &p.UID)
	_, gids, _ := strings.Cut(string(status), "\nGid:")
	_, _ = fmt.Sscan(gids, &p.gid) // it follows Uid
	isThread := !strings.Contains(string(status), "\nTgid:\t"+strconv.Itoa(pid)+"\n")
	return p, err == nil && !isThread
}

// Names returns the base name that the process was started by. The kernel
// keeps 15 bytes of it; the rest comes from the arguments, where a script's
// name follows its interpreter's. If the process has renamed itself in either
// place, both names are returned.
func (p Info) Names() []string {
	const kept = 15
	for _, arg := range p.Args[:min(3, len(p.Args))] {
		if name := path.Base(arg); name == p.comm || len(p.comm) == kept && strings.HasPrefix(name, p.comm) {
			return []string{name}
		}
	}
	if len(p.Args) == 0 {
		return []string{p.comm}
	}
	return []string{p.comm, path.Base(p.Args[0])}
}

const pollInterval = 2 * time.Millisecond

// Kill sends SIGKILL to what pick selects, over and over until it selects
// nothing, and returns every process that it saw.
func Kill(ctx context.Context, pick func([]Info) []Info) ([]Info, error) {
	type identity struct {
		pid     int
		started string
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var killed []Info
	seen := map[identity]bool{}
	for {
		victims := pick(Scan())
		if len(victims) == 0 {
			return killed, nil
		}
		// All are stopped first, so that none sees another die and acts on it.
		for _, signal := range []unix.Signal{unix.SIGSTOP, unix.SIGKILL} {
			for _, p := range victims {
				_ = unix.Kill(p.PID, signal) // the next scan tells
			}
		}
		for _, p := range victims {
			if id := (identity{p.PID, p.started}); !seen[id] {
				seen[id] = true
				killed = append(killed, p)
			}
		}
		select {
		case <-ctx.Done():
			return killed, fmt.Errorf("process %d (%s) is still there after SIGKILL", victims[0].PID, victims[0].comm)
		case <-time.After(pollInterval):
		}
	}
}

// Where makes a selection for Kill from a test of one process.
func Where(test func(Info) bool) func([]Info) []Info {
	return func(all []Info) []Info {
		return slices.DeleteFunc(all, func(p Info) bool { return !test(p) })
	}
}
