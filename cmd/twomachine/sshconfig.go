package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/control"
	"github.com/twomachine/twomachine/internal/text/shell"
)

const sshProxyName = "ssh-proxy"

// hostEntry pins no host key, as the connection never leaves the private socket
// and the daemon's stream. Its HostName keeps the shared connections of two
// labs apart.
const hostEntry = `Host %[1]s %[1]s.%[2]s
  HostName %[1]s.%[2]s
  User %[3]s
  ProxyCommand %[4]s
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  GlobalKnownHostsFile /dev/null
  CheckHostIP no
  LogLevel ERROR

`

func newSSHConfig() *cobra.Command {
	return inLab(&cobra.Command{
		Use:   "ssh-config",
		Short: "Print settings with which the host's ssh reaches each machine",
		Long: `Print settings with which the host's ssh, scp, rsync or editor reaches any machine
of a lab, as MACHINE or MACHINE.LAB, with no key and no published port:

  twomachine ssh-config >lab.ssh
  ssh -F lab.ssh engine`,
		Args: takes(0, 0),
	}, func(cmd *cobra.Command, lab *control.Client, _ []string) error {
		status, err := lab.Status(cmd.Context())
		if err != nil {
			return err
		}
		if len(status.Machines) == 0 {
			return fmt.Errorf("the lab %s is still starting", lab.Name)
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		// An editor's ssh may have neither this PATH nor this folder of sockets.
		sockets, err := control.Open("")
		if err != nil {
			return err
		}
		if strings.ContainsAny(self+sockets.Path(), "\r\n") {
			return badInput("move it to a plainer path", "ssh's settings cannot hold the line break in %q or %q", self, sockets.Path())
		}
		var config strings.Builder
		for _, m := range status.Machines {
			proxy := shell.Join([]string{self, sshProxyName, sockets.Path(), lab.Name, m.Name})
			fmt.Fprintf(&config, hostEntry, m.Name, lab.Name, loginName(m.User), strings.ReplaceAll(proxy, "%", "%%"))
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), config.String())
		return err
	})
}

// loginName keeps an image's choice of a user's name from being read as settings.
// Whatever name is sent, the login is the machine's user.
func loginName(user string) string {
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r)
	}
	if user == "" || user[0] == '-' || strings.ContainsFunc(user, func(r rune) bool { return !plain(r) }) {
		return "user"
	}
	return user
}

func newSSHProxy() *cobra.Command {
	return &cobra.Command{
		Use:    sshProxyName + " FOLDER LAB MACHINE",
		Short:  "Carry one SSH connection to a machine; ssh runs this",
		Hidden: true,
		Args:   takes(3, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			signal.Reset(syscall.SIGHUP) // it is how ssh ends its proxy, and no interruption
			sockets, err := control.Open(args[0])
			if err != nil {
				return err
			}
			lab, err := sockets.Dial(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			defer lab.Close()
			return lab.Login(cmd.Context(), args[2], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
