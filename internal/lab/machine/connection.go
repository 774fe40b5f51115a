package machine

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/container"
)

// Call asks something of the machine's agent.
func Call[Request, Reply any](ctx context.Context, m *Machine, method wire.Method[Request, Reply], req Request) (Reply, error) {
	return Stream(ctx, m, method, req, nil, io.Discard)
}

// Stream is Call with data: in, unless it is nil, goes to the agent, and what the agent sends goes to out.
func Stream[Request, Reply any](
	ctx context.Context, m *Machine, method wire.Method[Request, Reply], req Request, in io.Reader, out io.Writer,
) (Reply, error) {
	b, err := m.reach()
	if err != nil {
		var none Reply
		return none, err
	}
	reply, err := method.Stream(ctx, b.conn, req, in, out)
	return reply, m.explain(ctx, b, err)
}

func (m *Machine) explain(ctx context.Context, b *boot, err error) error {
	return container.Explain(ctx, b.life, m.Name(), err)
}

// connect gives the first boot its connection. Nothing else uses that boot yet.
func (m *Machine) connect(b *boot, c container.Connection) error {
	b.conn = c.Conn
	return m.watchConnection(b, c.Exit)
}

// watchConnection starts the goroutines that notice when the agent disconnects. If it never connected, it returns the reason.
func (m *Machine) watchConnection(b *boot, exit <-chan int) error {
	if b.conn == nil {
		m.init.disconnected(b, exit)
		return context.Cause(b.life)
	}
	go m.heartbeat(b)
	go func() {
		_ = b.conn.Wait() // the container's exit status says more
		if m.lab.Life.Err() == nil {
			m.init.disconnected(b, exit)
		}
	}()
	return nil
}

// A machine has died when its agent leaves a ping unanswered for this many intervals.
// They are counted, and not timed, because this process itself may be stopped meanwhile.
const (
	pingInterval    = 5 * time.Second
	missedIntervals = 12
)

// heartbeat keeps a call from waiting for ever on a stream that has stalled.
func (m *Machine) heartbeat(b *boot) {
	var missed atomic.Int32
	for ticks := time.Tick(pingInterval); ; {
		select {
		case <-b.life.Done():
			return
		case <-ticks:
		}
		s, present := m.current()
		if s == frozen {
			continue
		}
		switch n := missed.Add(1); {
		case n == 1:
			go func() {
				_, _, _ = b.conn.SendRequest("ping", true, nil) // a refusal is an answer too
				missed.Store(0)
			}()
		case n > missedIntervals:
			m.markDead(present, fmt.Sprintf("it has not answered for %v; it is paused or starved, "+
				"or its connection through the daemon has stalled", missedIntervals*pingInterval))
			_ = b.conn.Close() // which ends the calls that wait
			return
		}
	}
}

// awaitExit returns the container's exit status, and whether that came in time.
func (m *Machine) awaitExit(exit <-chan int, timeout time.Duration) (status int, known bool) {
	select {
	case status, known = <-exit:
	case <-m.lab.Life.Done():
	case <-time.After(timeout):
	}
	return status, known
}

// describeExit says why a machine is gone that should not be.
func (m *Machine) describeExit(status int, known bool) string {
	switch {
	case !known:
		return "the connection to it was lost; is the daemon still running?"
	case status == killedStatus:
		return m.whyKilled()
	case status == 0: // an agent exits so when its input ends
		return "its connection through the daemon was dropped"
	}
	return fmt.Sprintf("its container ended with status %d", status)
}

// markDead fails the lab, unless that has been closed already.
func (m *Machine) markDead(b *boot, cause string) {
	err := m.lab.Leaks.Mask(fmt.Errorf("the machine %s died: %s%s", m.Name(), cause, container.LastLines(m.container.Log.String())))
	m.end(b, err)
	m.lab.Fail(err)
}
