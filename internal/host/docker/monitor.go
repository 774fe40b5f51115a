package docker

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/unavailable"
)

const (
	pingInterval = 2 * time.Second
	// A daemon is lost when this many pings fail in a row. One failure is not enough, since this process may have been
	// suspended while it waited.
	pingTries   = 2
	pingTimeout = 10 * time.Second
)

var errClosed = errors.New("the connection to the daemon is closed")

// Lost returns a context that ends once the daemon is known to be gone, with a
// cause that matches unavailable.Err. Every call then fails at once.
func (c *Client) Lost() context.Context { return c.lostCtx }

// Ping returns nil if the daemon answers on a new connection. A daemon that is shutting down still answers on old connections.
func (c *Client) Ping(ctx context.Context) error {
	c.transport.CloseIdleConnections()
	return c.ping(ctx)
}

func (c *Client) ping(ctx context.Context) error {
	var err error
	for range pingTries {
		limited, cancel := context.WithTimeout(ctx, pingTimeout)
		_, err = c.api.Ping(limited)
		silent := limited.Err() != nil
		cancel()
		if err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		} else if silent {
			err = errors.New("it has stopped answering")
		}
	}
	c.markLost(unavailable.Errorf("check that the daemon is running, and read its log",
		"the Docker daemon at %s was lost: %v", c.Endpoint.Host, shortCause(err)))
	return context.Cause(c.lostCtx)
}

// Monitor pings the daemon until Close is called, so that calls fail quickly if the daemon hangs or becomes unreachable.
func (c *Client) Monitor() {
	ctx, stop := context.WithCancelCause(context.Background())
	c.stopMonitor = func() { stop(errClosed) }
	go func() {
		beat := time.Tick(pingInterval)
		for {
			select {
			case <-beat:
			case <-ctx.Done():
			}
			if c.ping(ctx) != nil {
				return
			}
		}
	}()
}

// closeWhenLost makes the transport close its connections, and refuse new ones, once lostCtx ends.
func closeWhenLost(lostCtx context.Context, t *http.Transport, host string) {
	dial := t.DialContext
	if socket, local := strings.CutPrefix(host, "unix://"); local {
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	} else if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if lostCtx.Err() != nil {
			return nil, context.Cause(lostCtx)
		}
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &cancelableConn{conn, context.AfterFunc(lostCtx, func() { _ = conn.Close() })}, nil
	}
}

type cancelableConn struct {
	net.Conn
	release func() bool
}

func (c *cancelableConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *cancelableConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
