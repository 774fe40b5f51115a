// Package unavailable defines the errors that mean "could not run here". They
// say nothing about the program under test, only that this host lacks something.
package unavailable

import (
	"errors"
	"fmt"

	"github.com/twomachine/twomachine/topology"
)

// Err matches every error that this package makes.
var Err = errors.New("could not run here")

type missing struct{ problems topology.Problems }

func (e missing) Error() string        { return e.problems.Error() }
func (e missing) Is(target error) bool { return target == Err }

// Errorf makes an error that matches [Err], with advice on how to fix its cause.
func Errorf(fix, format string, args ...any) error {
	return At(topology.Problem{Message: fmt.Sprintf(format, args...), Fix: fix})
}

// At is Errorf for needs that are stated at some place in a user's file.
func At(needs ...topology.Problem) error { return missing{topology.Problems(needs).Sorted()} }
