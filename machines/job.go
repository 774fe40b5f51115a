package machines

import (
	"context"
	"io"

	"github.com/twomachine/twomachine/internal/lab/machine"
)

// A Command is something to run in a machine's workspace.
type Command struct {
	// Line is run by sh -c. If Args is set, that is run instead, with no shell.
	Line string
	Args []string
	// Root runs it as root rather than as the machine's user.
	Root bool
	// Env holds NAME=VALUE pairs to add to the machine's.
	Env []string
	// A nil Stdin is empty, and output for a nil writer is dropped. The writers
	// are never called at once. If one fails, the command is killed.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Columns and Rows, unless zero, run it on a pseudo-terminal of that size, with
	// no emulated screen: Stdout gets all that it prints, as it is.
	Columns, Rows int
	// Label is what [Process.Step] calls it. The default is its text.
	Label string
}

// A Job is a command that has started.
type Job struct{ job *machine.Job }

// Start starts a command. If ctx ends before the command does, it is killed
// with all that it started on this machine. The job ends with the command, even
// if a child still holds its output.
func (m *Machine) Start(ctx context.Context, c Command) (*Job, error) {
	m.machine.MarkUsed()
	job, err := m.machine.Start(ctx, machine.Command(c))
	if err != nil {
		return nil, err
	}
	return &Job{job}, nil
}

// AwaitRunning returns once the job's shell has got as far as its program: when
// the job waits for something, has computed for some hundredths of a second, or
// has ended. [Machine.Start] alone may return before any of it has run.
func (j *Job) AwaitRunning(ctx context.Context) error { return j.job.AwaitRunning(ctx) }

// Done is closed when the job has ended and all its output has been written.
func (j *Job) Done() <-chan struct{} { return j.job.Done() }

// Wait waits for the job to end, and returns its exit status: 128+n for death
// by signal n. An error means that there is no status, because the job was
// cancelled or its machine died.
func (j *Job) Wait() (int, error) { return j.job.Wait() }

// Signal sends a signal, such as "INT" or "SIGTERM", to the job's process group.
func (j *Job) Signal(ctx context.Context, name string) error { return j.job.Signal(ctx, name) }

// Resize changes the size of the job's terminal, and the kernel tells the program.
func (j *Job) Resize(ctx context.Context, columns, rows int) error {
	return j.job.Resize(ctx, columns, rows)
}
