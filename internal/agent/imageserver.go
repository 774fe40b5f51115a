//go:build linux

package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/link"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// greetingTimeout is how long a port gets to say that it serves SSH. Other servers wait for the client to speak.
const greetingTimeout = 2 * time.Second

// joinImageServer waits for the image's own SSH server, and then does the part of the setup that could have got in its way.
func (a *agent) joinImageServer(ctx context.Context, _ wire.None) (wire.ImageServer, error) {
	server, err := awaitSSHServer(ctx)
	if err == nil && a.user.Name == "" { // which it is not after a reboot
		err = runSteps(a.userSteps())
	}
	server.Identity = a.identity()
	return server, err
}

// awaitSSHServer tries each port that the machine listens on, again and again, until one answers as an SSH server does.
func awaitSSHServer(ctx context.Context) (wire.ImageServer, error) {
	ctx, cancel := context.WithTimeout(ctx, listenTimeout)
	defer cancel()
	found := make(chan wire.ImageServer, 1)
	var trying sync.Map
	for ticks := time.Tick(10 * time.Millisecond); ; {
		for _, at := range link.Listeners() {
			if _, busy := trying.LoadOrStore(at, true); !busy && !at.Addr().IsLoopback() {
				go func() {
					tryServer(ctx, at, found)
					time.AfterFunc(100*time.Millisecond, func() { trying.Delete(at) })
				}()
			}
		}
		select {
		case server := <-found:
			return server, nil
		case <-ctx.Done():
			return wire.ImageServer{}, fmt.Errorf("no port answered as an SSH server within %v", listenTimeout)
		case <-ticks:
		}
	}
}

// tryServer goes as far as the key exchange, which shows the host key. It sends nothing to a port that does not greet it.
func tryServer(ctx context.Context, at netip.AddrPort, found chan<- wire.ImageServer) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.String()) // an unspecified address leads to this machine
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
	reader := bufio.NewReader(conn)
	if greeting, _ := reader.Peek(4); string(greeting) != "SSH-" {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(listenTimeout))
	server, supported, old := wire.ImageServer{Port: int(at.Port())}, ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	config := &ssh.ClientConfig{
		Config: ssh.Config{
			KeyExchanges: append(supported.KeyExchanges, old.KeyExchanges...), Ciphers: append(supported.Ciphers, old.Ciphers...),
			MACs: append(supported.MACs, old.MACs...),
		},
		// The order is that of OpenSSH's client, so that a library which does not look in known_hosts first gets the same key.
		HostKeyAlgorithms: []string{
			ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
			ssh.KeyAlgoRSA,
		},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			server.HostKey = key.Marshal()
			return errors.New("only the key was wanted")
		},
	}
	_, _, _, err = ssh.NewClientConn(wire.AsConn(struct {
		io.Reader
		io.WriteCloser
	}{reader, conn}), at.String(), config)
	if _, noCommonAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err); server.HostKey != nil || noCommonAlgorithm {
		select {
		case found <- server:
		default:
		}
	}
}
