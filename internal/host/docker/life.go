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
	heartbeat = 2 * time.Second
	// A daemon is lost when it fails this many pings in a row. More than one,
	// since this process may have been stopped while it waited.
	pingTries = 2
	pingLimit = 10 * time.Second
)

var errClosed = errors.New("the connection to the daemon is closed")

// Lost returns a context that ends once the daemon is known to be gone, with a
// cause that matches unavailable.Err. Every call then fails at once.
func (c *Client) Lost() context.Context { return c.life }

// Ping returns nil if the daemon takes a new connection and answers on it. One
// that is shutting down still answers on old ones.
func (c *Client) Ping(ctx context.Context) error {
	c.transport.CloseIdleConnections()
	return c.ping(ctx)
}

func (c *Client) ping(ctx context.Context) error {
	var err error
	for range pingTries {
		limited, cancel := context.WithTimeout(ctx, pingLimit)
		_, err = c.api.Ping(limited)
		silent := limited.Err() != nil
		if cancel(); err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		} else if silent {
			err = errors.New("it has stopped answering")
		}
	}
	c.lose(unavailable.Errorf("see whether it still runs, and what its log says", "the Docker daemon at %s was lost: %v", c.Endpoint.Host, plainCause(err)))
	return context.Cause(c.life)
}

// Monitor pings the daemon until Close, so that no call waits long on one that
// has hung or been cut off.
func (c *Client) Monitor() {
	ctx, stop := context.WithCancelCause(context.Background())
	c.stopMonitor = func() { stop(errClosed) }
	go func() {
		for beat := time.Tick(heartbeat); ; {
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

// cutWhenLost ties the transport's connections to the daemon's life.
func cutWhenLost(life context.Context, t *http.Transport, host string) {
	dial := t.DialContext
	if socket, local := strings.CutPrefix(host, "unix://"); local {
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	} else if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if life.Err() != nil {
			return nil, context.Cause(life)
		}
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &mortalConn{conn, context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
}

type mortalConn struct {
	net.Conn
	release func() bool
}

func (c *mortalConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *mortalConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
