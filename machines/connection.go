package machines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/tail"
)

// handshakeLimit is how long a started container's agent may stay silent.
const handshakeLimit = time.Minute

var errSilent = fmt.Errorf("the agent did not answer within %v", handshakeLimit)

func (m *Machine) handshake(ctx context.Context, stream io.ReadWriteCloser) (ssh.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, handshakeLimit, fmt.Errorf("on %s: %w", m.plan.Name, errSilent))
	defer cancel()
	return wire.Await(ctx, func() (ssh.Conn, error) { return wire.Dial(stream) })
}

func (m *Machine) connect(ctx context.Context, u *uptime, stream io.ReadWriteCloser, exit <-chan int) (err error) {
	if stream != nil {
		if u.conn, err = m.handshake(ctx, stream); errors.Is(err, errSilent) || err != nil && ctx.Err() != nil {
			return err
		}
	}
	if u.conn == nil {
		m.mourn(u, exit)
		return context.Cause(u.life)
	}
	conn := u.conn
	connected, disconnect := context.WithCancel(context.Background())
	go func() {
		_ = conn.Wait() // whatever it says, the container's end says more
		disconnect()
	}()
	if r := m.resident; r != nil {
		r.conn, r.connected, r.exit = conn, connected, exit
	}
	m.mournAfter(connected, u, exit)
	return nil
}

func (m *Machine) mournAfter(connected context.Context, u *uptime, exit <-chan int) {
	stop := context.AfterFunc(connected, func() { m.mourn(u, exit) })
	context.AfterFunc(m.lab.life, func() { stop() })
	go m.takePulse(u, u.conn)
}

// A machine has died when its agent leaves a ping unanswered for this many beats.
// They are counted, and not timed, since this process may be stopped meanwhile.
const (
	beat        = 5 * time.Second
	missedBeats = 12
)

// takePulse keeps any call from waiting for good on a stream that has stalled.
func (m *Machine) takePulse(u *uptime, conn ssh.Conn) {
	var missed atomic.Int32
	for beats := time.Tick(beat); ; {
		select {
		case <-u.life.Done():
			return
		case <-beats:
		}
		if m.uptime.Load().frozen.Load() {
			continue
		}
		switch n := missed.Add(1); {
		case n == 1:
			go func() {
				_, _, _ = conn.SendRequest("ping", true, nil) // a refusal is an answer, and an end is mourned
				missed.Store(0)
			}()
		case n > missedBeats:
			m.bury(u, fmt.Sprintf("it has not answered for %v; it is paused or starved, or its connection through the daemon has stalled", missedBeats*beat))
			_ = conn.Close() // which ends the calls that wait
			return
		}
	}
}

// mourn records why the machine can no longer be reached.
func (m *Machine) mourn(u *uptime, exit <-chan int) {
	patience := time.After(obituaryLimit)
	if m.command.PID1 && u.crashed.Load() {
		patience = nil // the end is sure to come, and a boot must not be before it
	}
	var status int
	var known bool
	select {
	case status, known = <-exit:
	case <-m.lab.life.Done():
		return
	case <-patience:
	}
	if known && m.command.PID1 {
		var why string
		if status == killedStatus && !u.crashed.Load() && !u.stopping.Load() {
			why = m.whyKilled()
		}
		err := m.exitError(status, why, m.log.String())
		m.commandEnded(u, status, err)
		u.die(err)
		return
	}
	cause := "the connection to it was lost; is the daemon still running?"
	switch {
	case known && status == killedStatus:
		cause = m.whyKilled()
	case known && status == 0: // as an agent does when its input ends
		cause = "its connection through the daemon was dropped"
	case known:
		cause = fmt.Sprintf("its container ended with status %d", status)
	}
	m.bury(u, cause)
}

func (m *Machine) bury(u *uptime, cause string) {
	err := m.lab.masked(fmt.Errorf("the machine %s died: %s%s", m.plan.Name, cause, lastLines(m.log.String())))
	u.die(err)
	m.lab.fail(err)
}

// lastLines quotes the end of a log, to follow a message.
func lastLines(log string) string {
	if text := tail.Lines(log, 20); text != "" {
		return "\nits last output:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
	}
	return ""
}
