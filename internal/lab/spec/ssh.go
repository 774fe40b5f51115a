package spec

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/topology"
)

// keys are those of one lab: one to log in with, and one for each engine.
type keys struct {
	identity   []byte // in PEM
	authorized ssh.PublicKey
	hosts      map[string]keyPair
	// pinned holds the key that clients expect of each engine, if they expect any.
	pinned map[string]ssh.PublicKey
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
	k.pinned = map[string]ssh.PublicKey{}
	for _, m := range t.Machines {
		if m.Role != topology.Engine || m.ImageSSHD {
			continue
		}
		if k.hosts[m.Name], err = newKeyPair(random); err != nil {
			return nil, err
		}
		switch {
		case m.Has(topology.ChangedHostKey):
			k.pinned[m.Name] = client.public // which is as good as any other wrong key
		case !m.Has(topology.UnknownHostKey):
			k.pinned[m.Name] = k.hosts[m.Name].public
		}
	}
	return k, nil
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
