package prepare

import (
	"os"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// checkRealKeys refuses a lab for a real provider when there is no key for one.
func checkRealKeys(t *topology.Topology) error {
	names := spec.ProviderKeys()
	for _, m := range t.Machines {
		names = append(names, m.Credentials...)
	}
	if !t.RealProvider || slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil
	}
	return unavailable.Errorf("set one of "+strings.Join(names, ", "), "a real provider takes a key, and the environment has none")
}

// trustStores are where Linux systems keep the certificates of the authorities that they trust. The
// first is where most programs look.
var trustStores = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// addCertificates gives the base image the host's certificates, without which it could
// reach no real provider.
func (s *Machine) addCertificates(t *topology.Topology, m *topology.Machine) {
	if !t.RealProvider || !m.Image.IsBase() {
		return
	}
	for _, store := range trustStores {
		if data, err := os.ReadFile(store); err == nil {
			for _, name := range trustStores {
				s.Files = append(s.Files, wire.File{Path: name, Data: data, Mode: 0o644})
			}
			return
		}
	}
}
