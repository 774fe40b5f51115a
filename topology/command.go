package topology

import "time"

// A Command is the process that a machine runs for as long as it lives.
// Zero fields mean what the image says.
type Command struct {
	// A nil Entrypoint or Args means the image's; an empty one means none.
	Entrypoint []string
	Args       []string
	User       string
	Dir        string
	Umask      *uint32
	// Terminal and OpenStdin keep a program such as a bare shell from exiting because it has no input.
	Terminal  bool
	OpenStdin bool
	// PID1 makes the command process 1, with the agent beside it.
	PID1       bool
	StopSignal string
	StopGrace  time.Duration
	Health     *HealthCheck
	PostStart  []Hook
	PreStop    []Hook
}

// A HealthCheck tells when a command is ready.
type HealthCheck struct {
	// Test is {"CMD", args...}, {"CMD-SHELL", line} or {"NONE"}.
	Test        []string
	Interval    time.Duration
	Timeout     time.Duration
	StartPeriod time.Duration
	Retries     int
}

// A Hook is run beside the command, just after it starts or before it stops.
type Hook struct {
	Args []string
	User string
	Dir  string
	Env  []string
}

// A Dependency delays a machine's command until another machine's command meets a condition.
type Dependency struct {
	Machine   string
	Condition Condition
	// Optional lets the lab start even if the condition is never met.
	Optional bool
}

// A Condition is what a Dependency waits for. An empty one means Started.
type Condition string

// The conditions, with the same names as in Compose.
const (
	Started   Condition = "service_started"
	Healthy   Condition = "service_healthy"
	Completed Condition = "service_completed_successfully"
)
