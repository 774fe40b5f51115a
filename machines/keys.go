package machines

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/topology"
)

// The client's files are outside the home, which a scenario may empty.
const (
	identityPath   = "/etc/ssh/twomachine/id_ed25519"
	knownHostsPath = "/etc/ssh/ssh_known_hosts"
	sshConfigPath  = "/etc/ssh/ssh_config"
)

// A keyring holds a lab's keys: one to log in with, and one for each engine.
type keyring struct {
	identity   []byte // in PEM
	authorized ssh.PublicKey
	hosts      map[string]hostKey
}

type hostKey struct {
	private ed25519.PrivateKey
	public  ssh.PublicKey
}

func newKey() (hostKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return hostKey{}, err
	}
	wrapped, err := ssh.NewPublicKey(public)
	return hostKey{private, wrapped}, err
}

func newKeyring(t *topology.Topology) (*keyring, error) {
	client, err := newKey()
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(client.private, "twomachine")
	if err != nil {
		return nil, err
	}
	k := &keyring{identity: pem.EncodeToMemory(block), authorized: client.public, hosts: map[string]hostKey{}}
	for _, m := range t.Machines {
		if m.Role == topology.Engine {
			if k.hosts[m.Name], err = newKey(); err != nil {
				return nil, err
			}
		}
	}
	return k, nil
}

// sparePort is for the lab's server on an engine whose command has its own.
const sparePort = 22022

func (m *Machine) sshPort() int {
	listed := slices.Contains(m.plan.Ports, topology.Port{Number: 22, Protocol: "tcp"})
	if len(m.command.Args) > 0 && (listed || m.supplies.image.ExposesSSH) {
		return sparePort
	}
	return 22
}

// sshServer returns nil for a machine that has none.
func (m *Machine) sshServer() *wire.SSHServer {
	keys := m.lab.keys
	key, found := keys.hosts[m.plan.Name]
	if !found {
		return nil
	}
	server := &wire.SSHServer{Port: m.sshPort(), OpenSSH: m.plan.OpenSSH, HostKeySeed: key.private.Seed(), AuthorizedKey: keys.authorized.Marshal()}
	for _, name := range m.sharedNames() {
		server.Aliases = append(server.Aliases, name+"-user")
	}
	if server.Port == sparePort {
		m.lab.warn(topology.Problem{
			Pos: m.plan.Pos, Fix: "to reach the image's own server, use ssh -p 22",
			Message: fmt.Sprintf("%s has its own use for port 22, so the lab's SSH server listens on port %d, where ssh %s goes", m.plan.Name, sparePort, m.plan.Name),
		})
	}
	return server
}

// sharedNames lists those that another engine answers to as well, as replicas
// do. A client cannot know whose user it needs, so each takes NAME-user.
func (m *Machine) sharedNames() []string {
	return slices.DeleteFunc(slices.Clone(m.hostNames), func(name string) bool {
		return !slices.ContainsFunc(m.lab.machines, func(other *Machine) bool {
			return other != m && other.plan.Role == topology.Engine && other.loginName() != m.loginName() && slices.Contains(other.hostNames, name)
		})
	})
}

// clientFiles lets ssh log in to every engine with no options. Those on other
// networks are listed too, for the way through a jump host.
func (l *Lab) clientFiles() []wire.File {
	var config, known strings.Builder
	for _, m := range l.machines {
		key, found := l.keys.hosts[m.plan.Name]
		if !found {
			continue
		}
		// Match, unlike Host, looks at the name that a user's own HostName gives.
		for _, name := range m.sharedNames() {
			fmt.Fprintf(&config, "Match host %s\n  User %s-user\n", name, name)
		}
		names := strings.Join(m.hostNames, ",")
		fmt.Fprintf(&config, "Match host %s\n  User %s\n  IdentityFile %s\n  StrictHostKeyChecking yes\n  SendEnv %s\n",
			names, m.loginName(), identityPath, wire.ExecIDVariable)
		if m.plan.OpenSSH {
			// That server offers no post-quantum exchange. From version 10.1 the client
			// says so on stderr, unless its exchanges are set; this adds none to them.
			config.WriteString("  KexAlgorithms +curve25519-sha256@libssh.org\n")
		}
		if port := m.sshPort(); port != 22 {
			fmt.Fprintf(&config, "  Port %d\n", port)
			names = fmt.Sprintf("[%s]:%d", strings.Join(m.hostNames, fmt.Sprintf("]:%d,[", port)), port)
		}
		fmt.Fprintf(&known, "%s %s", names, ssh.MarshalAuthorizedKey(key.public))
	}
	// What the image's own file says applies to every host again.
	config.WriteString("Host *\n")
	return []wire.File{
		{Path: identityPath, Data: l.keys.identity, Mode: 0o600, ForUser: true},
		{Path: knownHostsPath, Data: []byte(known.String()), Mode: 0o644, Prepend: true},
		{Path: sshConfigPath, Data: []byte(config.String()), Mode: 0o644, Prepend: true},
	}
}

// findHostNames lists all that a machine answers to, in lower case as ssh has them.
func (m *Machine) findHostNames() []string {
	names := []string{m.plan.Name, m.container}
	if m.plan.Container.Hostname != "" {
		names = append(names, m.plan.Container.Hostname)
	}
	for _, a := range m.attachments {
		names = append(names, a.Aliases...)
		for _, addr := range []string{a.IPv4.String(), a.IPv6.String()} {
			if !strings.Contains(addr, " ") { // as in "invalid IP"
				names = append(names, addr)
			}
		}
	}
	for _, other := range m.lab.machines {
		for _, entry := range m.lab.site.moves.texts(other.plan.Container.ExtraHosts) {
			if name, addr, _ := strings.Cut(entry, ":"); slices.Contains(names, addr) {
				names = append(names, name)
			}
		}
	}
	for i := range names {
		names[i] = strings.ToLower(names[i])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// loginName is the user as the topology gives it. The server takes a number
// too, since only the machine knows which name goes with that.
func (m *Machine) loginName() string {
	name, _, _ := strings.Cut(m.plan.User, ":")
	return name
}

// ServeSSH serves one SSH connection on a stream, until that or ctx ends. It
// works on any machine, uses none of the lab's networks, and is always the
// built-in server. It asks for no key: whoever holds the stream is the machine's user.
func (m *Machine) ServeSSH(ctx context.Context, conn io.ReadWriter) error {
	m.touched.Store(true)
	return stream(ctx, m, wire.ServeLogin, false, conn, conn)
}
