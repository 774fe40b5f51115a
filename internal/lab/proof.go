package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/machine"
	"github.com/twomachine/twomachine/internal/lab/parallel"
	"github.com/twomachine/twomachine/topology"
)

// prove checks that each machine's private paths exist there and on no other.
func (l *Lab) prove(ctx context.Context) error {
	if l.Plan.Layout == topology.Same {
		return nil
	}
	var paths, owners []string
	for _, m := range l.Machines {
		for _, p := range m.Spec.Plan.PrivatePaths() {
			paths, owners = append(paths, p), append(owners, m.Name())
		}
	}
	has := make([][]bool, len(l.Machines))
	err := parallel.Each(l.Machines, func(i int, m *machine.Machine) (err error) {
		has[i], err = machine.Call(ctx, m, wire.Exist, paths)
		return m.UnlessDown(err)
	})
	if err != nil {
		return fmt.Errorf("proving that paths differ: %w", err)
	}
	var failures []string
	for p, owner := range owners {
		for i, m := range l.Machines {
			switch own := m.Name() == owner; {
			case has[i] == nil:
			case own && !has[i][p]:
				failures = append(failures, fmt.Sprintf("%s is private to %s, but does not exist there", paths[p], owner))
			case !own && has[i][p]:
				failures = append(failures, fmt.Sprintf("%s is private to %s, but exists on %s too", paths[p], owner, m.Name()))
			}
		}
	}
	if len(failures) > 0 {
		return errors.New("the proof that paths differ failed:\n  " + strings.Join(failures, "\n  ") +
			"\nfix: give each machine its own working_dir and x-twomachine home, and mount shared storage elsewhere")
	}
	return nil
}
