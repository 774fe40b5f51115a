package verbs

import (
	"regexp"

	"github.com/twomachine/twomachine/topology"
)

// looksInHome matches what paramiko, AsyncSSH, Go's client, Node's ssh2 and ssh -F say when ~/.ssh has no key or no known hosts.
var looksInHome = regexp.MustCompile(`not found in known_hosts|No authentication methods available|Host key is not trusted|` +
	`knownhosts: key is unknown|ssh: unable to authenticate|` +
	`\.ssh/(known_hosts|id_\w+)'?:? .*[Nn]o such file|[Nn]o such file.*\.ssh/(known_hosts|id_)|` +
	`All configured authentication methods failed|Permission denied \(publickey|Host key verification failed`)

// homeKeysHint returns advice for a command that has failed as one does which looks for its SSH key in the home, or "".
func homeKeysHint(t *topology.Topology, machine, output string) string {
	for _, m := range t.Machines {
		if m.Has(topology.UnknownHostKey) || m.Has(topology.ChangedHostKey) || m.ImageSSHD { // which explain it better
			return ""
		}
	}
	if m := t.Machine(machine); !m.Role.HasLogin() || m.Has(topology.HomeKeys) || !looksInHome.MatchString(output) {
		return ""
	}
	return "; the lab's SSH key and known hosts are in /etc/ssh, so if the program looks in ~/.ssh, add Traits: " + machine + "=home-keys"
}
