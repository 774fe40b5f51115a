package machines

import (
	"context"
	"errors"
)

// A Lookup is a process's use of a path that is private to another machine,
// whether or not the call succeeded.
type Lookup struct {
	Machine string
	// Program is the base name that the process was started by.
	Program string
	PID     int
	// Call is the system call, and Path what it was given, made absolute.
	Call, Path string
	// Owner is the machine to which Path is private.
	Owner string
	// Step and ViaSSH are as in [Process].
	Step   string
	ViaSSH bool
}

// Lookups lists those so far, oldest first, in a lab whose topology has
// WatchPaths. Of those that differ only in PID, it has the first. Machines may
// be frozen or crashed.
//
// If some may be missing, it returns the rest with an error: a machine has made
// more than 2000, or cannot be watched here, which matches [ErrUnavailable].
func (l *Lab) Lookups(context.Context) ([]Lookup, error) {
	if !l.lab.Plan.WatchPaths {
		return nil, errors.New("the lab does not watch paths; set WatchPaths in its topology")
	}
	if life := l.lab.Shared.Life; life.Err() != nil {
		return nil, context.Cause(life)
	}
	var all []Lookup
	found, err := l.lab.Shared.Lookups.All()
	for _, f := range found {
		all = append(all, Lookup{
			Machine: f.Machine, Program: f.Program, PID: f.PID, Call: f.Call, Path: f.Path,
			Owner: f.Owner, Step: l.lab.Shared.Labels.Of(f.ExecID), ViaSSH: f.ViaSSH,
		})
	}
	return all, err
}
