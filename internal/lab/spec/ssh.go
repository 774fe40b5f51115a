package spec

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net/netip"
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

// keys are those of one lab: one to log in with, and one for each engine.
type keys struct {
	identity   []byte // in PEM
	authorized ssh.PublicKey
	hosts      map[string]keyPair
}

type keyPair struct {
	private ed25519.PrivateKey
	public  ssh.PublicKey
}

func newKeyPair(random io.Reader) (keyPair, error) {
	private := ed25519.NewKeyFromSeed(randomBytes(random, ed25519.SeedSize))
	public, err := ssh.NewPublicKey(private.Public())
	return keyPair{private, public}, err
}

func newKeys(t *topology.Topology, random io.Reader) (*keys, error) {
	client, err := newKeyPair(random)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(client.private, "twomachine")
	if err != nil {
		return nil, err
	}
	k := &keys{identity: pem.EncodeToMemory(block), authorized: client.public, hosts: map[string]keyPair{}}
	for _, m := range t.Machines {
		if m.Role != topology.Engine {
			continue
		}
		if k.hosts[m.Name], err = newKeyPair(random); err != nil {
			return nil, err
		}
	}
	return k, nil
}

// sparePort is for the lab's server on an engine whose command has a server of its own.
const sparePort = 22022

func (m *Machine) sshPort() int {
	listed := slices.Contains(m.Plan.Ports, topology.Port{Number: 22, Protocol: "tcp"})
	if len(m.Command.Args) > 0 && (listed || m.ingredients.Image.ExposesSSH) {
		return sparePort
	}
	return 22
}

// sshServer returns nil for a machine that has none.
func (r *resolver) sshServer(m *Machine, keys *keys) *wire.SSHServer {
	key, found := keys.hosts[m.Plan.Name]
	if !found {
		return nil
	}
	server := &wire.SSHServer{Port: m.sshPort(), OpenSSH: m.Plan.OpenSSH, HostKeySeed: key.private.Seed(),
		AuthorizedKey: keys.authorized.Marshal()}
	for _, name := range r.sharedNames(m) {
		server.Aliases = append(server.Aliases, name+"-user")
	}
	if server.Port == sparePort {
		r.warn(m, "to reach the image's own server, use ssh -p 22",
			"%s has its own use for port 22, so the lab's SSH server listens on port %d, where ssh %[1]s goes", m.Plan.Name, sparePort)
	}
	return server
}

// sharedNames lists the names of m that another engine answers to as well, as replicas do.
// A client cannot know whose user it needs, so each of those engines accepts NAME-user.
func (r *resolver) sharedNames(m *Machine) []string {
	return slices.DeleteFunc(slices.Clone(m.hostNames), func(name string) bool {
		return !slices.ContainsFunc(r.lab.Machines, func(other *Machine) bool {
			return other.Plan.Role == topology.Engine && other.loginName() != m.loginName() && slices.Contains(other.hostNames, name)
		})
	})
}

// clientFiles let ssh log in to every engine with no options. Engines on other
// networks are listed too, since they can be reached through a jump host.
func (r *resolver) clientFiles(keys *keys) []wire.File {
	var config, known strings.Builder
	for _, m := range r.lab.Machines {
		key, found := keys.hosts[m.Plan.Name]
		if !found {
			continue
		}
		// Match, unlike Host, looks at the name that a user's own HostName gives.
		for _, name := range r.sharedNames(m) {
			fmt.Fprintf(&config, "Match host %s\n  User %s-user\n", name, name)
		}
		names := strings.Join(m.hostNames, ",")
		fmt.Fprintf(&config, "Match host %s\n  User %s\n  IdentityFile %s\n  StrictHostKeyChecking yes\n  SendEnv %s\n",
			names, m.loginName(), identityPath, wire.ExecIDVariable)
		if m.Plan.OpenSSH {
			// That server offers no post-quantum key exchange. From version 10.1 the client says so
			// on stderr, unless its exchanges are set. This line sets them, and adds none.
			config.WriteString("  KexAlgorithms +curve25519-sha256@libssh.org\n")
		}
		if port := m.sshPort(); port != 22 {
			fmt.Fprintf(&config, "  Port %d\n", port)
			names = fmt.Sprintf("[%s]:%d", strings.Join(m.hostNames, fmt.Sprintf("]:%d,[", port)), port)
		}
		fmt.Fprintf(&known, "%s %s", names, ssh.MarshalAuthorizedKey(key.public))
	}
	// The image's own settings follow, and must apply to every host.
	config.WriteString("Host *\n")
	return []wire.File{
		{Path: identityPath, Data: keys.identity, Mode: 0o600, ForUser: true},
		{Path: knownHostsPath, Data: []byte(known.String()), Mode: 0o644, Prepend: true},
		{Path: sshConfigPath, Data: []byte(config.String()), Mode: 0o644, Prepend: true},
	}
}

// hostNames lists the names and addresses that a machine answers to, in lower case as ssh has them.
func (r *resolver) hostNames(m *Machine) []string {
	names := []string{m.Plan.Name, m.Container.Name}
	if m.Plan.Container.Hostname != "" {
		names = append(names, m.Plan.Container.Hostname)
	}
	for _, a := range m.Attachments {
		names = append(names, a.Aliases...)
		for _, addr := range []netip.Addr{a.IPv4, a.IPv6} {
			if addr.IsValid() {
				names = append(names, addr.String())
			}
		}
	}
	for _, other := range r.plan.Machines {
		for _, entry := range r.Addresses.Moves.Texts(other.Container.ExtraHosts) {
			name, addr, _ := strings.Cut(entry, ":")
			if slices.Contains(names, addr) {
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

// loginName is the user as the topology gives it. That may be a number, which
// the server accepts too, since only the machine knows which name goes with it.
func (m *Machine) loginName() string {
	name, _, _ := strings.Cut(m.Plan.User, ":")
	return name
}
