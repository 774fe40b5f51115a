//go:build linux

// Package sshd is the SSH server of an engine. It behaves as Debian's OpenSSH
// does wherever a program could tell, and needs nothing from the image but a
// shell.
package sshd

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

const loginGrace = 2 * time.Minute

// serverVersion names the release of OpenSSH that this server is modelled on, because clients choose features by the name and the number.
// Without the name, ssh does not say that its output has closed, and "ssh engine yes | head" never ends. Without the number,
// libssh swaps the arguments of SFTP's symlink, and Node's ssh2 refuses to forward Unix sockets.
const serverVersion = "SSH-2.0-OpenSSH_9.2 twomachine"

// A Config says who may log in and what they get.
type Config struct {
	Keys wire.SSHServer
	// User is called at each login, so that edits to /etc/passwd take effect.
	User  func() (account.User, error)
	Env   proc.Env
	Umask int
	// Banner is shown before a login, and Noise printed before each command.
	Banner, Noise string
	Spawner       *proc.Spawner

	trusted bool
}

// Start serves in the background, until the listener is closed.
func Start(listener net.Listener, config Config) error {
	hostKey, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(config.Keys.HostKeySeed))
	if err != nil {
		return err
	}
	go func() {
		for {
			switch conn, err := listener.Accept(); {
			case err == nil:
				go config.serve(conn, hostKey)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				time.Sleep(10 * time.Millisecond) // out of descriptors, and there is no event for when one is freed
			}
		}
	}()
	return nil
}

// ServeTrusted serves one connection until it ends, for a client that was authenticated elsewhere. The client logs in
// as the machine's user, whatever name it gives.
func ServeTrusted(conn net.Conn, config Config) error {
	hostKey, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err == nil {
		config.trusted = true
		config.serve(conn, hostKey)
	}
	return err
}

func (c *Config) serve(tcp net.Conn, hostKey ssh.Signer) {
	defer tcp.Close()
	var user account.User
	config := &ssh.ServerConfig{
		ServerVersion:  serverVersion,
		BannerCallback: func(ssh.ConnMetadata) string { return c.Banner },
		NoClientAuth:   c.trusted,
		NoClientAuthCallback: func(ssh.ConnMetadata) (_ *ssh.Permissions, err error) {
			user, err = c.User()
			return &ssh.Permissions{}, err
		},
		PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (_ *ssh.Permissions, err error) {
			user, err = c.User()
			// A Compose file may give the user as a number, and then clients know only that number.
			named := meta.User() == user.Name || meta.User() == strconv.Itoa(user.UID) || slices.Contains(c.Keys.Aliases, meta.User())
			if err != nil || !named || !bytes.Equal(key.Marshal(), c.Keys.AuthorizedKey) && !isAuthorized(user, key) {
				return nil, errors.New("permission denied")
			}
			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(hostKey)
	_ = tcp.SetDeadline(time.Now().Add(loginGrace))
	conn, channels, requests, err := ssh.NewServerConn(quickAck{tcp}, config)
	if err != nil {
		return
	}
	_ = tcp.SetDeadline(time.Time{})
	newConnection(c, conn, user).serve(channels, requests)
}

// quickAck disables delayed ACKs. The client sends small packets in pairs, and would hold the second packet back for
// the 40 ms of a delayed ACK.
type quickAck struct{ net.Conn }

func (c quickAck) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if tcp, ok := c.Conn.(syscall.Conn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
		}
	}
	return n, err
}
