package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// A worker does the tasks of one chat. They go on between its links, which it
// serves one at a time, until stop is called.
type worker struct {
	engine *engine
	id     engineID // empty for a one-shot engine

	conv      *conversation // nil until a hello is accepted
	latest    *work         // nil until the first task
	dismissed bool          // by a bye
}

// serve answers one link until it ends or says bye. Failures are for the
// surface to report, so they are sent there.
func (w *worker) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	send := func(ev event) {
		if err := writeLine(out, ev); err != nil {
			hangUp(err)
		}
	}
	requests := make(chan request)
	go func() { hangUp(readRequests(ctx, in, requests)) }()

	greeted := false
	for {
		var req request
		select {
		case req = <-requests:
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		}
		var err error
		switch {
		case req.Hello != nil && !greeted:
			err = w.greet(req.Hello, send)
			greeted = err == nil
		case req.Task != nil && greeted:
			err = w.take(req.Task)
			if err == nil {
				err = w.latest.follow(ctx, req.Task.Seen, send)
			}
		case req.Bye && greeted:
			w.dismissed = true
			return nil
		default:
			err = errors.New("expected one hello, and then tasks")
		}
		if err != nil {
			send(event{Failure: err.Error()})
		}
	}
}

// readRequests returns the reason why the requests ended, which is io.EOF at the end of the input.
func readRequests(ctx context.Context, in io.Reader, requests chan<- request) error {
	dec := json.NewDecoder(in)
	for {
		var req request
		if err := dec.Decode(&req); err != nil {
			return fmt.Errorf("reading from the surface: %w", err)
		}
		select {
		case requests <- req:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// greet opens the conversation at the first hello. Later links join that one.
func (w *worker) greet(h *hello, send func(event)) (err error) {
	if w.conv == nil {
		if w.conv, err = w.engine.open(h); err != nil {
			return err
		}
	}
	send(event{Welcome: &welcome{
		Version:   protocolVersion,
		Workspace: filePath(w.conv.tools.workspace),
		Session:   filePath(w.conv.journal),
		Engine:    w.id,
	}})
	return nil
}

// take makes t the latest task, and starts it unless it has been started before.
func (w *worker) take(t *task) error {
	next := 1
	if w.latest != nil {
		if t.Number == w.latest.number {
			return nil
		}
		next = w.latest.number + 1
	}
	if t.Number != next {
		return fmt.Errorf("expected task %d, not %d", next, t.Number)
	}
	w.stop()
	w.latest = startWork(t.Number, func(ctx context.Context, emit func(event)) error {
		if t.Attach != nil {
			return w.conv.attach(t.Attach, emit)
		}
		return w.conv.turn(ctx, t.Say, emit)
	})
	return nil
}

// stop gives up a task that is under way, and waits for its tools to end.
func (w *worker) stop() {
	if w.latest != nil {
		w.latest.stop()
	}
}
