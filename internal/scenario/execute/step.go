package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/machines"
)

// An answer is what one try of a step found. It reads: wanted SUBJECT to
// PREDICATE, saw SAW. A step that ends in an error fills in what it can.
type answer struct {
	holds                   bool
	subject, predicate, saw string
	// broken marks a failure that does not satisfy "!".
	broken bool
	// final marks one that trying again cannot change.
	final bool
	// output is what a command printed. evidence, which may be nil, is asked for
	// only if the step fails.
	output   []events.Text
	evidence func() []events.Text
	// screen is that of the terminal at which it looked.
	screen string
}

// do makes the action of a verb that gives no answer.
func do(work func(context.Context, *play) error) action {
	return func(ctx context.Context, p *play) (answer, error) { return answer{holds: true}, work(ctx, p) }
}

// A timeoutError is the cause with which a step's or a scenario's time ends.
type timeoutError string

func (e timeoutError) Error() string        { return string(e) }
func (e timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

func (m manner) accepts(a answer) bool {
	switch m.turn {
	case "?":
		return true
	case "!":
		return !a.holds && !a.broken
	}
	return a.holds
}

// A trial is the last try of a step that came to an end, and how many there were.
type trial struct {
	answer
	err   error
	tries int
	// expired is why there was no further try, under eventually.
	expired error
}

// try runs a step once or, under eventually, until it holds.
func (st *step) try(ctx context.Context, p *play) (t trial) {
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		p.doubt = nil
		a, err := st.act(ctx, p)
		if err != nil && ctx.Err() != nil && t.tries > 0 {
			t.expired = context.Cause(ctx) // the try before says more than one cut short
			return t
		}
		t = trial{answer: a, err: err, tries: t.tries + 1}
		pending := err == nil && !st.accepts(a) && !a.final || errors.Is(err, fs.ErrNotExist)
		if !st.eventually || !pending {
			return t
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			t.expired = context.Cause(ctx)
			return t
		}
	}
}

// judge says what a trial means for the scenario. The failure is nil if it goes on.
func (st *step) judge(t trial) (events.Outcome, *events.Failure) {
	if t.err == nil && st.accepts(t.answer) {
		return events.Passed, nil
	}
	if skip, ok := errors.AsType[*skipError](t.err); ok {
		return events.Skipped, &events.Failure{Reason: skip.reason}
	}
	f := &events.Failure{Saw: t.saw}
	if t.subject != "" {
		if f.Wanted = t.subject + " to " + t.predicate; st.turn == "!" {
			f.Wanted = t.subject + " not to " + t.predicate
		}
	}
	if t.evidence != nil {
		f.Evidence = t.evidence()
	}
	if t.err != nil {
		f.Error = t.err.Error()
	}
	if t.expired != nil {
		if t.err != nil {
			f.Saw = f.Error
		}
		f.Error = fmt.Sprintf("%v; it was tried %s", t.expired, times(t.tries))
	}
	answered := (t.err == nil || errors.Is(t.err, fs.ErrNotExist)) && (t.expired == nil || errors.Is(t.expired, context.DeadlineExceeded))
	if st.require && answered || errors.Is(t.err, machines.ErrUnavailable) {
		return events.Unavailable, f
	}
	return events.Failed, f
}
