//go:build linux

package sshd

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/account"
)

const (
	// maxSessions is OpenSSH's default for one connection. Forwarded ports and sockets do not count.
	maxSessions = 10
	// exitGrace is how long a command is given to exit once its outputs or its channel have been closed.
	exitGrace = time.Second
	// keepAlive names a request that has no effect on any client.
	keepAlive = "keepalive@openssh.com"
)

// A connection serves the channels of a client that has logged in.
type connection struct {
	config   *Config
	conn     ssh.Conn
	user     account.User
	forwards *forwarder

	// multiplexing is true once any further session must come from a ControlMaster. Only serve's goroutine uses it.
	multiplexing bool
	// singleSession is true once ssh has said that it is no ControlMaster.
	singleSession atomic.Bool
	// slots holds one element for each member of sessions.
	slots chan struct{}

	mu       sync.Mutex // guards sessions
	sessions map[*session]bool
}

func newConnection(config *Config, conn ssh.Conn, user account.User) *connection {
	return &connection{
		config: config, conn: conn, user: user, forwards: newForwarder(conn, user),
		slots: make(chan struct{}, maxSessions), sessions: map[*session]bool{},
	}
}

// isOpenSSH reports whether the client is OpenSSH's.
func (c *connection) isOpenSSH() bool {
	return bytes.HasPrefix(c.conn.ClientVersion(), []byte("SSH-2.0-OpenSSH"))
}

// serve returns when the connection has ended.
func (c *connection) serve(offers <-chan ssh.NewChannel, requests <-chan *ssh.Request) {
	go c.serveRequests(requests)
	// ssh opens its own session before it answers any request. A later session therefore belongs to a client of its control socket.
	answered := make(chan struct{}, 1)
	if c.isOpenSSH() {
		go func() {
			_, _, _ = c.conn.SendRequest(keepAlive, true, nil) // a refusal is an answer too
			answered <- struct{}{}
		}()
	}
	for {
		select {
		case offer, connected := <-offers:
			if !connected {
				return
			}
			c.open(offer)
		case <-answered:
			for range len(offers) { // these may have arrived before the answer
				c.open(<-offers)
			}
			c.multiplexing = true
		}
	}
}

func (c *connection) serveRequests(requests <-chan *ssh.Request) {
	defer c.forwards.close()
	for req := range requests {
		if req.Type == "no-more-sessions@openssh.com" {
			c.singleSession.Store(true)
		}
		_ = req.Reply(c.forwards.handle(req))
	}
}

func (c *connection) open(offer ssh.NewChannel) {
	switch offer.ChannelType() {
	case "session":
		c.openSession(offer)
	case "direct-tcpip", "direct-streamlocal@openssh.com":
		go c.forwards.dial(offer)
	default:
		refuse(offer)
	}
}

// refuse gives the reason code and the text that OpenSSH gives.
func refuse(offer ssh.NewChannel) { _ = offer.Reject(ssh.ConnectionFailed, "open failed") }

func (c *connection) openSession(offer ssh.NewChannel) {
	reserved := c.reserveSlot()
	if !reserved {
		refuse(offer)
		return
	}
	ch, requests, err := offer.Accept()
	if err != nil {
		<-c.slots
		return
	}
	s := &session{connection: c, ch: ch, multiplexed: c.multiplexing}
	c.multiplexing = c.isOpenSSH() // ssh has at most one session of its own
	c.mu.Lock()
	c.sessions[s] = true
	c.mu.Unlock()
	go s.serve(requests)
}

// reserveSlot reports whether there is room for another session, and takes that room.
func (c *connection) reserveSlot() bool {
	c.mu.Lock()
	sessions := slices.Collect(maps.Keys(c.sessions))
	c.mu.Unlock()
	// OpenSSH confirms that a channel is closed only when its command has exited, but the SSH library confirms it at once.
	// A client that has waited for the confirmation must not be refused because of a command that is about to exit.
	if len(sessions) == maxSessions && slices.ContainsFunc(sessions, (*session).isClosed) {
		select {
		case c.slots <- struct{}{}:
			return true
		case <-time.After(exitGrace):
		}
	}
	select {
	case c.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// releaseSlot may be called more than once for a session.
func (c *connection) releaseSlot(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s] {
		delete(c.sessions, s)
		<-c.slots
	}
}
