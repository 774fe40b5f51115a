package wire

// ExecChannel is the channel type for running a command. The host sends an
// [Exec] and then stdin; the agent sends stdout and stderr on the channel's two
// streams. The rest travels as the channel requests below.
const ExecChannel = "exec"

// The requests on an ExecChannel.
const (
	// ExecStarted, from the agent, carries the reason if the start failed.
	ExecStarted = "started"
	// ExecExited, from the agent, follows the output and carries one byte: the
	// exit status, or 128+n for signal n.
	ExecExited = "exited"
	// ExecSignal carries the name of a signal for the process group.
	ExecSignal = "signal"
	// ExecResize carries a [Size] for the command's terminal.
	ExecResize = "resize"
	// ExecAwaitRunning is answered once the command has got as far as its program.
	ExecAwaitRunning = "await-running"
	// ExecKill ends the command and all that it started, and is answered then.
	ExecKill = "kill"
)

// An Exec is a command of a scenario or a test.
type Exec struct {
	// ID is unique in the lab and positive. Descendants are known by it.
	ID int
	// Line is for sh -c. If it is empty, Args run with no shell.
	Line string
	Args []string
	Root bool
	Env  []string
	// Stdin says whether input follows; if not, the command reads none.
	Stdin bool
	// Terminal, unless zero, is the size of a terminal that it runs on. All its
	// output is then on the first stream.
	Terminal Size
}

// A Size is that of a terminal.
type Size struct{ Columns, Rows uint32 }

// ExecIDVariable holds an Exec's ID in its environment. The ssh client is set
// to send it, which ties processes on an engine to the command that logged in.
const ExecIDVariable = "TWOMACHINE_STEP"

// These methods act on processes.
const (
	// ListProcesses lists the live processes, except the agent.
	ListProcesses Method[None, []Process] = "list-processes"
	// KillProcesses kills them, and replies with them once they are gone.
	KillProcesses Method[Selection, []Process] = "kill-processes"
	// CountMemoryKills replies with how many the kernel has killed for want of memory.
	CountMemoryKills Method[None, int] = "count-memory-kills"
)

// A Selection picks processes by a name, or else all that commands caused.
type Selection struct {
	Name string
}

// A Process is one that is alive.
type Process struct {
	PID  int
	User string
	// Names holds the base name it was started by. If the process has renamed
	// itself, that cannot be told from the new name, and there are two.
	Names []string
	Args  []string
	// Caused is false for the machine's own command and its descendants.
	Caused bool
	// ExecID is that of the command that caused it, or 0 if that is not known.
	ExecID int
	ViaSSH bool
}
