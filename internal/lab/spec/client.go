package spec

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/trait"
	"github.com/twomachine/twomachine/topology"
)

// The client's files are outside the home, which a scenario may empty, unless the machine has home-keys.
const (
	identityPath   = "/etc/ssh/twomachine/id_ed25519"
	knownHostsPath = "/etc/ssh/ssh_known_hosts"
	sshConfigPath  = "/etc/ssh/ssh_config"
)

// everyHost ends the lab's settings. The image's own follow, and must apply to every host.
const everyHost = "Host *\n"

// inHomeSSH returns the path of a file in the machine's ~/.ssh.
func inHomeSSH(m *topology.Machine, name string) string { return path.Join(m.Home, ".ssh", name) }

// clientPaths lists the files that clientFiles gives a machine.
func clientPaths(m *topology.Machine) []string {
	if m.Has(topology.HomeKeys) {
		return []string{sshConfigPath, inHomeSSH(m, "id_ed25519"), inHomeSSH(m, "id_ed25519.pub"), inHomeSSH(m, "known_hosts"),
			inHomeSSH(m, "config")}
	}
	return []string{sshConfigPath, knownHostsPath, identityPath, identityPath + ".pub"}
}

// clientFiles let a machine's ssh log in to every engine with no options. Engines on
// other networks are listed too, since they can be reached through a jump host.
func (r *resolver) clientFiles(client *Machine, keys *keys) []wire.File {
	homeKeys := client.Plan.Has(topology.HomeKeys)
	var system, own, known strings.Builder
	for _, m := range r.lab.Machines {
		if m.Plan.Role != topology.Engine {
			continue
		}
		// Match, unlike Host, looks at the name that a user's own HostName gives.
		for _, name := range r.sharedNames(m) {
			if !m.Plan.ImageSSHD {
				fmt.Fprintf(&system, "Match host %s\n  User %s-user\n", name, name)
			}
		}
		system.WriteString(m.clientSettings(!homeKeys))
		if !m.Plan.ImageSSHD {
			fmt.Fprintf(&own, "Host %s\n  User %s\n  Port %d\n", strings.Join(m.hostNames, " "), m.loginName(), m.sshPort())
		}
		if m.pinned != nil {
			known.WriteString(m.KnownHostsLine(m.sshPort(), m.pinned))
		}
	}
	identity := identityPath
	files := []wire.File{{Path: sshConfigPath, Data: []byte(system.String() + everyHost), Mode: 0o644, Prepend: true}}
	if homeKeys {
		identity = inHomeSSH(client.Plan, "id_ed25519")
		settings := []byte(own.String() + everyHost)
		files = append(files, wire.File{Path: inHomeSSH(client.Plan, "config"), Data: settings, Mode: 0o600, ForUser: true, Prepend: true})
	}
	return append(files, client.KnownHosts(known.String()),
		wire.File{Path: identity, Data: keys.identity, Mode: 0o600, ForUser: true},
		wire.File{Path: identity + ".pub", Data: ssh.MarshalAuthorizedKey(keys.authorized), Mode: 0o644, ForUser: true})
}

// clientSettings returns the part of /etc/ssh/ssh_config for one engine.
func (m *Machine) clientSettings(nameIdentity bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Match host %s\n", strings.Join(m.hostNames, ","))
	if nameIdentity {
		fmt.Fprintf(&b, "  IdentityFile %s\n", identityPath)
	}
	if m.Plan.ImageSSHD { // which has its own accounts and port
		return b.String()
	}
	fmt.Fprintf(&b, "  User %s\n  SendEnv %s\n", m.loginName(), wire.ExecIDVariable)
	if m.serverEffects().HostKey == trait.KnownKey { // otherwise ssh asks or refuses, as it does by default
		b.WriteString("  StrictHostKeyChecking yes\n")
	}
	if m.Plan.OpenSSH {
		// That server offers no post-quantum key exchange. From version 10.1 the client says so
		// on stderr, unless its exchanges are set. This line sets them, and adds none.
		b.WriteString("  KexAlgorithms +curve25519-sha256@libssh.org\n")
	}
	if port := m.sshPort(); port != defaultPort {
		fmt.Fprintf(&b, "  Port %d\n", port)
	}
	return b.String()
}

// KnownHostsLine returns the line by which a client knows this machine's server at a port.
func (m *Machine) KnownHostsLine(port int, key ssh.PublicKey) string {
	names := slices.Clone(m.hostNames)
	for i, name := range names {
		if port != defaultPort {
			names[i] = fmt.Sprintf("[%s]:%d", name, port)
		}
	}
	return strings.Join(names, ",") + " " + string(ssh.MarshalAuthorizedKey(key))
}

// KnownHosts returns the write that adds lines to the hosts that this machine's ssh knows.
func (m *Machine) KnownHosts(lines string) wire.File {
	if m.Plan.Has(topology.HomeKeys) {
		return wire.File{Path: inHomeSSH(m.Plan, "known_hosts"), Data: []byte(lines), Mode: 0o600, ForUser: true, Prepend: true}
	}
	return wire.File{Path: knownHostsPath, Data: []byte(lines), Mode: 0o644, Prepend: true}
}

// FilesForAddress returns what a client needs in order to log in to this engine at an address that it did not start with.
func (m *Machine) FilesForAddress(client *Machine, addr netip.Addr) []wire.File {
	moved := *m
	moved.hostNames = []string{addr.String()}
	settings := moved.clientSettings(!client.Plan.Has(topology.HomeKeys)) + everyHost
	files := []wire.File{{Path: sshConfigPath, Data: []byte(settings), Mode: 0o644, Prepend: true}}
	if m.pinned != nil {
		files = append(files, client.KnownHosts(moved.KnownHostsLine(m.sshPort(), m.pinned)))
	}
	return files
}
