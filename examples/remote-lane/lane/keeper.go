package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"
)

// abandonedAfter is how long a persistent engine lives with no link.
const abandonedAfter = time.Hour

// keep implements "lane keeper", the persistent engine of one chat. It inherits its socket as file descriptor 3.
func (e *engine) keep(id engineID) error {
	socket := os.NewFile(3, id.socket())
	listener, err := net.FileListener(socket)
	if err != nil {
		return fmt.Errorf("the keeper was given no socket: %w", err)
	}
	socket.Close()               // or the tools would inherit it
	defer os.Remove(id.socket()) //nolint:errcheck // there is nobody left to tell
	ctx, stop := untilSignalled()
	defer stop()
	return (&worker{engine: e, id: id}).serveAll(ctx, listener, abandonedAfter)
}

// serveAll serves link after link, and then stops the worker and closes the
// listener. It ends at a bye, when the first hello is refused, or when there
// has been no link for the time given.
func (w *worker) serveAll(ctx context.Context, listener net.Listener, linger time.Duration) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer listener.Close()
	defer w.stop()
	links := readEach(ctx, listener.Accept)
	var next *reading[net.Conn]
	for {
		if next == nil {
			var abandoned <-chan time.Time
			if w.conv != nil { // the first link is waiting already
				abandoned = time.After(linger)
			}
			select {
			case link := <-links:
				next = &link
			case <-abandoned:
				return nil
			case <-ctx.Done():
				return nil
			}
		}
		if next.err != nil {
			return next.err
		}
		next = w.serveUntilReplaced(ctx, next.value, links)
		if w.dismissed || w.conv == nil {
			return nil
		}
	}
}

// serveUntilReplaced serves a link and closes it. If a newer link arrives first, it returns that link. A surface often
// learns that a link is dead long before the engine does.
func (w *worker) serveUntilReplaced(ctx context.Context, link net.Conn, links <-chan reading[net.Conn]) (newer *reading[net.Conn]) {
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = w.serve(ctx, link, link) // however a link fails, the surface may come back
	}()
	select {
	case <-served:
	case <-ctx.Done():
	case next := <-links:
		newer = &next
	}
	link.Close()
	<-served
	return newer
}
