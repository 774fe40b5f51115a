package stub

import (
	"context"
	"sync"
	"time"
)

// A gate stops replies half-way. The zero value holds nothing.
type gate struct {
	mu       sync.Mutex
	held     bool
	released bool // a release has come since the last hold
	quorum   int  // how many replies Gather waits for, or 0
	waiters  map[*waiter]struct{}
}

// A barrier belongs to one reply of a script. The gate's lock guards it.
type barrier struct {
	quorum int
	met    bool
}

// A waiter is a reply that the gate has stopped.
type waiter struct {
	client  context.Context // done once the client has left
	pause   *time.Timer     // nil once there is no pause to wait for
	barrier *barrier        // or nil
	free    chan struct{}
}

func (w *waiter) gathering() bool { return w.barrier != nil && !w.barrier.met }

func (g *gate) hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held, g.released = true, false
}

func (g *gate) gather(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.quorum = max(n, 0)
	g.wakeReady(nil)
}

func (g *gate) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held, g.released, g.quorum = false, true, 0
	for w := range g.waiters {
		if w.barrier != nil {
			w.barrier.met = true
		}
		close(w.free)
		g.remove(w)
	}
}

func (g *gate) waiting() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.present(nil)
}

// enter returns nil if nothing stops the reply. Otherwise the reply counts as
// waiting from now on, and the caller must call wait.
func (g *gate) enter(client context.Context, pause time.Duration, barrier *barrier) *waiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	paused := pause > 0 && !g.released
	if !g.held && g.quorum == 0 && !paused && (barrier == nil || barrier.met) {
		return nil
	}
	w := &waiter{client: client, barrier: barrier, free: make(chan struct{})}
	if paused {
		w.pause = time.AfterFunc(pause, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			w.pause = nil
			g.wakeReady(nil)
		})
	}
	if g.waiters == nil {
		g.waiters = map[*waiter]struct{}{}
	}
	g.waiters[w] = struct{}{}
	g.wakeReady(barrier)
	return w
}

// wait blocks until the reply may go on, and reports whether its client is
// still there.
func (g *gate) wait(w *waiter) bool {
	select {
	case <-w.free:
		return true
	case <-w.client.Done():
		g.mu.Lock()
		defer g.mu.Unlock()
		g.remove(w)
		return false
	}
}

// wakeReady releases the replies that have nothing left to wait for. joined is the barrier that has just gained a
// client, if any.
func (g *gate) wakeReady(joined *barrier) {
	if joined != nil && g.present(joined) >= joined.quorum {
		joined.met = true
	}
	if g.quorum > 0 && g.present(nil) >= g.quorum {
		g.quorum = 0
	}
	if g.held || g.quorum > 0 {
		return
	}
	for w := range g.waiters {
		if w.pause == nil && !w.gathering() {
			close(w.free)
			g.remove(w)
		}
	}
}

// present counts the clients that wait at a barrier, or all waiting clients if at is nil. A client that has
// disconnected does not count, even before its handler has noticed.
func (g *gate) present(at *barrier) int {
	n := 0
	for w := range g.waiters {
		if (at == nil || w.barrier == at) && w.client.Err() == nil {
			n++
		}
	}
	return n
}

func (g *gate) remove(w *waiter) {
	if w.pause != nil {
		w.pause.Stop()
	}
	delete(g.waiters, w)
}
