//go:build linux

package agent

import (
	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/watch"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

func (a *agent) handleWatch(h wire.Handlers) {
	a.watchStream = make(chan ssh.Channel, 1)
	h[wire.WatchChannel] = func(ch ssh.Channel, requests <-chan *ssh.Request) {
		a.watchStream <- ch
		ssh.DiscardRequests(requests)
	}
}

// startWatch does not fail where watching is forbidden. The host is told.
func (a *agent) startWatch() error {
	if a.settings.Watch == nil {
		return nil
	}
	host := <-a.watchStream
	send := func(report wire.WatchReport) {
		if wire.Write(host, report) == nil {
			_, _ = host.Read([]byte{0}) // fails only if the host has gone
		}
	}
	if err := watch.Start(a.spawner, *a.settings.Watch, send); err != nil {
		send(wire.WatchReport{Refusal: err.Error()})
	}
	return nil
}
