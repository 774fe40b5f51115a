package machine

import (
	"context"
	"sync"
)

// An Event happens once, with or without an error, and can be waited for.
type Event struct {
	done chan struct{}
	once sync.Once
	err  error
}

// NewEvent returns an event that has not happened.
func NewEvent() *Event { return &Event{done: make(chan struct{})} }

// Finish makes the event happen. Later calls do nothing.
func (e *Event) Finish(err error) {
	e.once.Do(func() {
		e.err = err
		close(e.done)
	})
}

func (e *Event) hasHappened() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// Await returns the event's error once it has happened, or the cause if ctx ends first.
func (e *Event) Await(ctx context.Context) error {
	select {
	case <-e.done:
		return e.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
