package machines

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// prove checks that each machine's private paths exist there and on no other.
func (l *Lab) prove(ctx context.Context) error {
	if l.plan.Layout == topology.Same {
		return nil
	}
	var paths, owners []string
	for _, m := range l.machines {
		for _, p := range m.plan.PrivatePaths() {
			paths, owners = append(paths, p), append(owners, m.plan.Name)
		}
	}
	has := make([][]bool, len(l.machines))
	err := l.all(func(i int, m *Machine) (err error) {
		has[i], err = call(ctx, m, wire.Exist, paths)
		return m.unlessLeft(err)
	})
	if err != nil {
		return fmt.Errorf("proving that paths differ: %w", err)
	}
	var faults []string
	for p, owner := range owners {
		for i, m := range l.machines {
			switch own := m.plan.Name == owner; {
			case has[i] == nil:
			case own && !has[i][p]:
				faults = append(faults, fmt.Sprintf("%s is private to %s, but does not exist there", paths[p], owner))
			case !own && has[i][p]:
				faults = append(faults, fmt.Sprintf("%s is private to %s, but exists on %s too", paths[p], owner, m.plan.Name))
			}
		}
	}
	if len(faults) > 0 {
		return errors.New("the proof that paths differ failed:\n  " + strings.Join(faults, "\n  ") +
			"\nfix: give each machine its own working_dir and x-twomachine home, and mount shared storage elsewhere")
	}
	return nil
}
