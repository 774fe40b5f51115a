package wire_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// The old agent stops in the middle of a packet, as a real one may when it replaces itself.
func TestAStreamCarriesOneConnectionAfterAnother(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	labtest.Must(t, err)
	defer listener.Close()
	host, err := net.Dial("tcp", listener.Addr().String())
	labtest.Must(t, err)
	agent, err := listener.Accept()
	labtest.Must(t, err)
	defer agent.Close()
	go serveAndRestart(agent)

	resumable := wire.NewResumable(host)
	stream := resumable.Open()
	for want := range 20 {
		conn, err := wire.Dial(stream)
		labtest.Must(t, err)
		if got, err := wire.CountMemoryKills.Call(t.Context(), conn, false); got != want || err != nil {
			t.Fatalf("agent %d answered with %d and %v", want, got, err)
		}
		stream, err = resumable.Restart(t.Context(), conn)
		labtest.Must(t, err)
		if _, err := wire.CountMemoryKills.Call(t.Context(), conn, false); err == nil {
			t.Fatal("the old connection still works")
		}
	}
	labtest.Must(t, stream.Close())
}

// serveAndRestart has each agent answer CountMemoryKills with its own number.
func serveAndRestart(conn net.Conn) {
	for n := 0; ; n++ {
		handlers, stream := wire.Handlers{}, &cuttable{Conn: conn}
		wire.CountMemoryKills.Handle(handlers, func(context.Context, wire.None) (int, error) { return n, nil })
		wire.Restart.Handle(handlers, func(context.Context, wire.None) (wire.None, error) {
			stream.cut.Store(true)
			return false, conn.SetReadDeadline(time.Unix(1, 0))
		})
		if wire.Serve(stream, handlers, func() {}) != nil || !stream.cut.Load() {
			return
		}
		_ = conn.SetReadDeadline(time.Time{})
		for _, b := range []byte("\x00\x00\x00\x10 a broken packet"[:n] + wire.RestartMark) {
			_, _ = conn.Write([]byte{b})
		}
		if wire.SkipToMark(stream) != nil {
			return
		}
	}
}

// A cuttable stream stops writing when it is cut, and is never closed.
type cuttable struct {
	net.Conn
	cut atomic.Bool
}

func (c *cuttable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *cuttable) ReadByte() (byte, error) {
	var b [1]byte
	_, err := c.Read(b[:])
	return b[0], err
}

func (*cuttable) Close() error { return nil }
