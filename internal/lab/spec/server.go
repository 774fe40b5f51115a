package spec

import (
	"cmp"
	"encoding/hex"
	"io"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/crypto/bcrypt"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/trait"
	"github.com/twomachine/twomachine/topology"
)

const (
	defaultPort = 22
	// sparePort is for the lab's server on an engine whose command has a server of its own.
	sparePort = 22022
)

// UseImageSSHD is the fix for a warning that a lab is in the way of an image's own SSH server.
const UseImageSSHD = "to run the image's own server as Compose would, set x-twomachine: {sshd: image}"

// serverEffects combines those of the machine's traits.
func (m *Machine) serverEffects() (all trait.ServerEffects) {
	for _, name := range m.Plan.Traits {
		t, _ := trait.Named(name)
		all = trait.ServerEffects{
			SSHD: append(all.SSHD, t.SSHD...), NoSFTP: all.NoSFTP || t.NoSFTP, NoShell: all.NoShell || t.NoShell, Port: cmp.Or(all.Port, t.Port),
			Password: all.Password || t.Password, PasswordLogin: all.PasswordLogin || t.PasswordLogin, Sudo: cmp.Or(all.Sudo, t.Sudo),
			HostKey: cmp.Or(all.HostKey, t.HostKey),
		}
	}
	return all
}

// exposesSSH reports whether the machine's image exposes port 22, or its ports list that.
func (m *Machine) exposesSSH() bool {
	return m.ingredients.Image.ExposesSSH || slices.Contains(m.Plan.Ports, topology.Port{Number: defaultPort, Protocol: "tcp"})
}

// HasOwnServer reports whether the machine's image or command seems to bring an SSH server.
func (m *Machine) HasOwnServer() bool {
	words := m.Command.Args
	if len(words) == 0 {
		words = m.ingredients.Image.Command.Args
	}
	return len(words) > 0 && (m.exposesSSH() || slices.ContainsFunc(words, startsServer.MatchString))
}

var (
	startsServer = regexp.MustCompile(`(^|[;&]|\bexec )\s*(\S*/)?(sshd|dropbear)($|\s)`)
	portLine     = regexp.MustCompile(`(?i)^\s*(?:port[\s=]+"?|listenaddress[\s=]+"?(?:\[\S+\]|[^\s:]+):)(\d+)`)
)

func (m *Machine) sshPort() int {
	for _, line := range m.Plan.SSHDConfig {
		if match := portLine.FindStringSubmatch(line.Text); match != nil {
			port, _ := strconv.Atoi(match[1]) // sshd rejects one that is too large
			return port
		}
	}
	if port := m.serverEffects().Port; port != 0 {
		return port
	}
	if len(m.Command.Args) > 0 && m.exposesSSH() {
		return sparePort
	}
	return defaultPort
}

// sshServer returns nil for a machine on which the lab runs none.
func (r *resolver) sshServer(m *Machine, keys *keys) *wire.SSHServer {
	key, found := keys.hosts[m.Plan.Name]
	if !found {
		return nil
	}
	effects := m.serverEffects()
	server := &wire.SSHServer{
		Port: m.sshPort(), HostKeySeed: key.private.Seed(), AuthorizedKey: keys.authorized.Marshal(),
		OpenSSH: m.Plan.OpenSSH, TraitSettings: effects.SSHD, NoSFTP: effects.NoSFTP,
	}
	for _, line := range m.Plan.SSHDConfig {
		server.Settings = append(server.Settings, line.Text)
	}
	for _, name := range r.sharedNames(m) {
		server.Aliases = append(server.Aliases, name+"-user")
	}
	switch {
	case !m.HasOwnServer():
	case len(m.Command.Args) == 0:
		r.warn(m, UseImageSSHD, "%s seems to have an SSH server of its own, but its image's CMD is not run: "+
			"the lab's server answers, with the lab's user and key", m.Plan.Name)
	default:
		r.warn(m, UseImageSSHD, "%s seems to have an SSH server of its own, but ssh %[1]s goes to the lab's, which listens on port %d; "+
			"the lab also adds its user and files in /etc/ssh before the command starts", m.Plan.Name, server.Port)
	}
	return server
}

// addAccess gives the user a password and sudo where traits ask for them, and says how the lab itself logs in.
func (m *Machine) addAccess(random io.Reader) error {
	effects := m.serverEffects()
	m.Access = trait.Access{
		NeedsPassword: effects.PasswordLogin, IgnoreHostKey: effects.HostKey != trait.KnownKey, NoShell: effects.NoShell || m.Plan.ImageSSHD,
	}
	m.Setup.Traits.Sudo = effects.Sudo
	if !effects.Password {
		return nil
	}
	password := "pw" + hex.EncodeToString(randomBytes(random, 6))
	// ssh runs the program that SSH_ASKPASS names if it has no terminal. Before version 8.4 it also wants a DISPLAY.
	m.Access.Askpass = []string{"SSH_ASKPASS=" + wire.AgentPath, "SSH_ASKPASS_REQUIRE=force", "DISPLAY=none",
		wire.AskpassVariable + "=" + password}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	m.Access.Password, m.Setup.Traits.PasswordHash = password, string(hash)
	return err
}
