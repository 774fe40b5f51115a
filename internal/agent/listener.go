//go:build linux

package agent

import (
	"context"
	"fmt"
	"net"
	"sync"
)

// A listener is a port of the agent's own that a crash can take away, with all
// its connections.
type listener struct {
	net.Listener

	mu sync.Mutex
	// conns is nil after the crash.
	conns map[*connection]bool
	// resumed is set during a pause, and closed at its end.
	resumed chan struct{}
}

type connection struct {
	*net.TCPConn
	listener *listener
}

func listen(port int) (*listener, error) {
	// Keep-alives would end, by themselves, connections that a test has cut.
	l, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", fmt.Sprintf(":%d", port))
	return &listener{Listener: l, conns: map[*connection]bool{}}, err
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{accepted.(*net.TCPConn), l}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		c.abort()
		return nil, net.ErrClosed
	}
	l.conns[c] = true
	return c, nil
}

func (l *listener) pause(paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if paused && l.resumed == nil {
		l.resumed = make(chan struct{})
	} else if !paused && l.resumed != nil {
		close(l.resumed)
		l.resumed = nil
	}
}

// Read keeps what arrives during a pause, and loses it if a crash follows.
func (c *connection) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if resumed := l.resumed; resumed != nil {
		l.mu.Unlock()
		<-resumed
		l.mu.Lock()
	}
	if l.conns == nil {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *connection) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.TCPConn.Close()
}

// abort resets the connection, so that the peer cannot take it for an orderly close.
func (c *connection) abort() {
	_ = c.SetLinger(0)
	_ = c.TCPConn.Close()
}

func (l *listener) crash() {
	_ = l.Close()
	defer l.pause(false)
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		c.abort()
	}
	l.conns = nil
}
