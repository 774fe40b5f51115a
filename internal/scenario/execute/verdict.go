package scenarios

import (
	"errors"
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/machines"
)

// An ending is how a play came out.
type ending struct {
	outcome events.Outcome
	// atStep repeats what a step's event says, if a step decided the outcome.
	// besides is what no step's event says.
	atStep, besides string
}

func (e ending) reason() string { return strings.TrimSpace(e.atStep + "\n" + e.besides) }

// endingFor classes an error from outside the steps.
func endingFor(err error) ending {
	if errors.Is(err, machines.ErrUnavailable) {
		return ending{outcome: events.Unavailable, besides: err.Error()}
	}
	return ending{outcome: events.Failed, besides: err.Error()}
}

// and adds trouble that came after the steps. It fails a scenario that had passed.
func (e ending) and(err error) ending {
	if err == nil || strings.Contains(e.reason(), err.Error()) {
		return e
	}
	return ending{events.Failed, e.atStep, strings.TrimSpace(e.besides + "\n" + err.Error())}
}
