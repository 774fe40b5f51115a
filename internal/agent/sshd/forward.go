//go:build linux

package sshd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// A forwarder serves one connection's ports and sockets, with its user's rights.
type forwarder struct {
	conn ssh.Conn
	user account.User

	mu sync.Mutex
	// listeners is keyed by the address that the client asked for.
	listeners map[string][]net.Listener
	agentDir  string
}

func newForwarder(conn ssh.Conn, user account.User) *forwarder {
	return &forwarder{conn: conn, user: user, listeners: map[string][]net.Listener{}}
}

type hostPort struct {
	Host string
	Port uint32
}

func (a hostPort) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

type route struct {
	Host       string
	Port       uint32
	Origin     string
	OriginPort uint32
}

// dial serves ssh -L, -W, -D and -J.
func (f *forwarder) dial(offer ssh.NewChannel) {
	var conn net.Conn
	var to route
	var socket struct {
		Path, Reserved string
		Unused         uint32
	}
	// TCP keep-alives would close connections that a test has cut on purpose.
	dialer := net.Dialer{KeepAlive: -1}
	err := ssh.Unmarshal(offer.ExtraData(), &to)
	if offer.ChannelType() != "direct-tcpip" {
		err = cmp.Or(ssh.Unmarshal(offer.ExtraData(), &socket), f.user.Do(func() (err error) {
			conn, err = dialer.DialContext(context.Background(), "unix", socket.Path)
			return err
		}))
	} else if err == nil {
		conn, err = dialer.DialContext(context.Background(), "tcp", hostPort{to.Host, to.Port}.String())
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		_ = offer.Reject(ssh.ConnectionFailed, strings.ToUpper(errno.Error()[:1])+errno.Error()[1:])
	} else if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, err.Error())
	} else if ch, requests, err := offer.Accept(); err == nil {
		join(conn, ch, requests)
	} else {
		_ = conn.Close()
	}
}

// join copies data in both directions, forwards half-closes, and finally closes both ends.
func join(conn net.Conn, ch ssh.Channel, requests <-chan *ssh.Request) {
	defer conn.Close()
	defer ch.Close()
	var sent sync.WaitGroup
	sent.Go(func() {
		_, _ = io.Copy(conn, ch)
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	})
	go func() {
		ssh.DiscardRequests(requests) // until the client closes the channel
		sent.Wait()
		_ = conn.Close()
	}()
	_, _ = io.Copy(ch, conn)
	_ = ch.CloseWrite()
	sent.Wait()
}

// handle answers a global request on the connection. These requests implement ssh -R.
func (f *forwarder) handle(req *ssh.Request) (ok bool, reply []byte) {
	var port hostPort
	var socket struct{ Path string }
	isPort, isSocket := ssh.Unmarshal(req.Payload, &port) == nil, ssh.Unmarshal(req.Payload, &socket) == nil
	switch {
	case req.Type == "tcpip-forward" && isPort:
		reply, ok = f.listenTCP(port)
	case req.Type == "streamlocal-forward@openssh.com" && isSocket:
		origin := ssh.Marshal(struct{ Path, Reserved string }{Path: socket.Path})
		ok = f.listenUnix(socket.Path, "forwarded-streamlocal@openssh.com", origin) == nil
	case req.Type == "cancel-tcpip-forward" && isPort:
		ok = f.cancel(port.String())
	case req.Type == "cancel-streamlocal-forward@openssh.com" && isSocket:
		ok = f.cancel(socket.Path)
	}
	return ok, reply
}

// listenTCP listens on loopback whatever host was requested, as OpenSSH does without GatewayPorts.
func (f *forwarder) listenTCP(asked hostPort) (reply []byte, ok bool) {
	bound := asked
	for _, host := range []string{"127.0.0.1", "::1"} {
		var l net.Listener
		if f.user.Do(func() (err error) {
			l, err = (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", hostPort{host, bound.Port}.String())
			return err
		}) != nil {
			continue
		}
		bound.Port, ok = uint32(l.Addr().(*net.TCPAddr).Port), true
		at := bound
		f.accept(at.String(), l, "forwarded-tcpip", func(conn net.Conn) []byte {
			from := conn.RemoteAddr().(*net.TCPAddr)
			return ssh.Marshal(route{at.Host, at.Port, from.IP.String(), uint32(from.Port)})
		})
	}
	if ok && asked.Port == 0 {
		reply = ssh.Marshal(struct{ Port uint32 }{bound.Port})
	}
	return reply, ok
}

// listenUnix leaves the socket's file behind at the end, as OpenSSH does.
func (f *forwarder) listenUnix(path, kind string, origin []byte) error {
	return f.user.Do(func() error {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
		if err != nil {
			return err
		}
		l.SetUnlinkOnClose(false)
		f.accept(path, l, kind, func(net.Conn) []byte { return origin })
		return os.Chmod(path, 0o600)
	})
}

func (f *forwarder) accept(name string, l net.Listener, kind string, origin func(net.Conn) []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners == nil { // the connection has ended
		_ = l.Close()
		return
	}
	f.listeners[name] = append(f.listeners[name], l)
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				if ch, requests, err := f.conn.OpenChannel(kind, origin(conn)); err == nil {
					join(conn, ch, requests)
				} else {
					_ = conn.Close()
				}
			}()
		}
	}()
}

func (f *forwarder) cancel(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	listeners := f.listeners[name]
	for _, l := range listeners {
		_ = l.Close()
	}
	delete(f.listeners, name)
	return len(listeners) > 0
}

// agentSocket returns the path at which the client's agent is reached, for ssh -A.
func (f *forwarder) agentSocket() (string, error) {
	const name = "/agent.1"
	f.mu.Lock()
	dir := f.agentDir
	f.mu.Unlock()
	if dir != "" {
		return dir + name, nil
	}
	if err := f.user.Do(func() (err error) { dir, err = os.MkdirTemp("/tmp", "ssh-"); return err }); err != nil {
		return "", err
	}
	f.mu.Lock()
	f.agentDir = dir
	f.mu.Unlock()
	return dir + name, f.listenUnix(dir+name, "auth-agent@openssh.com", nil)
}

func (f *forwarder) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, listeners := range f.listeners {
		for _, l := range listeners {
			_ = l.Close()
		}
	}
	f.listeners = nil
	if f.agentDir != "" {
		_ = f.user.Do(func() error { return os.RemoveAll(f.agentDir) }) // it is only a temporary folder
	}
}
