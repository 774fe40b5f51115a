//go:build linux

package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/sshd"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// listen starts what the machine serves, if anything.
func (a *agent) listen() error {
	switch server := a.settings.Server; {
	case a.model.Load() != nil:
		return a.serveModel()
	case server == nil:
		return nil
	case server.OpenSSH:
		return a.startOpenSSH()
	}
	listener, err := listen(a.settings.Server.Port)
	if err != nil {
		return fmt.Errorf("starting the SSH server: %w", err)
	}
	a.listener = listener
	config := a.loginConfig()
	config.Keys = *a.settings.Server
	return sshd.Start(listener, config)
}

func (a *agent) loginConfig() sshd.Config {
	config := sshd.Config{User: a.loginUser, Env: a.settings.Env, Umask: a.umask(), Spawner: a.spawner}
	config.Banner = a.settings.Traits.Banner
	if a.settings.Traits.Noise != "" && a.noisyFile() == "" {
		config.Noise = a.settings.Traits.Noise + "\n"
	}
	return config
}

// loginUser gives a shell to the user of a service, which may have none.
func (a *agent) loginUser() (account.User, error) {
	user, err := a.lookup(a.settings.User)
	_, absent := os.Stat(user.Shell)
	refusesLogins := absent != nil || path.Base(user.Shell) == "nologin" || path.Base(user.Shell) == "false"
	if refusesLogins && !a.settings.Login {
		user.Shell = findShell()
	}
	return user, err
}

// serveLogin serves one SSH connection that comes from the host.
func (a *agent) serveLogin(_ context.Context, _ wire.None, stream io.ReadWriter) (wire.None, error) {
	return false, sshd.ServeTrusted(wire.AsConn(struct {
		io.ReadWriter
		io.Closer
	}{stream, io.NopCloser(nil)}), a.loginConfig())
}
