package main

import (
	"context"
	"fmt"
	"sync"
)

// A work is a task that has been started. It keeps every event, so that it
// never waits for a link and a new link can catch up.
type work struct {
	number int
	cancel context.CancelFunc
	ended  chan struct{}

	mu     sync.Mutex
	events []event
	grown  chan struct{} // closed and replaced at each event
}

// startWork runs do in the background, and adds the last event when it returns.
func startWork(number int, do func(ctx context.Context, emit func(event)) error) *work {
	ctx, cancel := context.WithCancel(context.Background())
	w := &work{number: number, cancel: cancel, ended: make(chan struct{}), grown: make(chan struct{})}
	go func() {
		defer close(w.ended)
		if err := do(ctx, w.emit); err != nil {
			w.emit(event{Failure: err.Error()})
		} else {
			w.emit(event{Done: true})
		}
	}()
	return w
}

func (w *work) emit(e event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, e)
	close(w.grown)
	w.grown = make(chan struct{})
}

// follow skips the first seen events and sends the rest as they arrive, until the final event or until ctx ends.
func (w *work) follow(ctx context.Context, seen int, send func(event)) error {
	for {
		w.mu.Lock()
		events, grown := w.events, w.grown
		w.mu.Unlock()
		if seen < 0 || seen > len(events) {
			return fmt.Errorf("the surface has seen %d events of task %d, which has had %d", seen, w.number, len(events))
		}
		for _, e := range events[seen:] {
			send(e)
		}
		seen = len(events)
		if seen > 0 && (events[seen-1].Done || events[seen-1].Failure != "") {
			return nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil
		}
	}
}

func (w *work) stop() {
	w.cancel()
	<-w.ended
}
