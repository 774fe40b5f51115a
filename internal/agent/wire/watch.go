package wire

// A Watch has the agent report each lookup of another machine's private path.
type Watch struct {
	// Paths are the private paths of other machines. They are absolute and clean.
	Paths []string
	// Confine says that the container has SYS_ADMIN only for the watch, and the
	// daemon's default seccomp profile, which that capability loosens.
	Confine bool
}

// WatchChannel is the channel type on which the agent sends each [WatchReport].
// The host opens it beside a Setup that has a Watch, and answers each report
// with one byte. Only then does the reported call go on, so the host knows of
// every lookup that has happened, whatever becomes of the machine.
const WatchChannel = "watch"

// MaxLookups is how many different lookups an agent reports.
const MaxLookups = 2000

// A WatchReport has one of its fields set.
type WatchReport struct {
	Lookup *Lookup
	// Refusal says why paths cannot be watched. Processes then run unwatched.
	Refusal string
	// Overflow stands for all the lookups after MaxLookups.
	Overflow bool
}

// A Lookup is a system call on a path at or below one of a Watch's.
type Lookup struct {
	Program    string
	PID        int
	Call, Path string
	// Private is the one of the Watch's paths that Path is in.
	Private string
	// ExecID and ViaSSH are as in [Process].
	ExecID int
	ViaSSH bool
}
