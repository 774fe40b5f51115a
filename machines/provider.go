package machines

import (
	"os"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// providers begin the names of the variables that point a client at the model.
// Anthropic's clients add /v1 themselves.
var providers = []struct{ prefix, path string }{{"OPENROUTER", "/v1"}, {"OPENAI", "/v1"}, {"ANTHROPIC", ""}}

func providerKeys() (names []string) {
	for _, p := range providers {
		names = append(names, p.prefix+"_API_KEY")
	}
	return names
}

// providerEnv returns the variables that tell an engine where its model is, and
// the names of the keys that it gets.
func (l *Lab) providerEnv() (env, keys []string) {
	model := l.plan.Model()
	for _, p := range providers {
		url, key := p.prefix+"_BASE_URL", p.prefix+"_API_KEY"
		switch {
		case l.plan.RealProvider:
			if os.Getenv(url) != "" {
				env = append(env, url+"="+os.Getenv(url))
			}
			if os.Getenv(key) != "" {
				keys = append(keys, key)
			}
		case model != nil:
			env, keys = append(env, url+"="+modelOrigin(model.Name)+p.path), append(keys, key)
		}
	}
	return env, keys
}

// modelKeys lists what the model accepts: every credential, and any key that
// the topology itself gives an engine. With no credential it checks none.
func (l *Lab) modelKeys() []string {
	var given, own []string
	for _, m := range l.machines {
		for _, c := range m.credentials {
			given = append(given, c.Value)
		}
		for _, name := range append(providerKeys(), "ANTHROPIC_AUTH_TOKEN") {
			if value, _ := lookupEnv(m.plan.Env, name); value != "" && m.plan.Role == topology.Engine {
				own = append(own, value)
			}
		}
	}
	if len(given) == 0 {
		return nil
	}
	return append(given, own...)
}

// checkRealKeys refuses a lab for a real provider when there is no key for one.
func checkRealKeys(t *topology.Topology) error {
	names := providerKeys()
	for _, m := range t.Machines {
		names = append(names, m.Credentials...)
	}
	if !t.RealProvider || slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil
	}
	return unavailable.Errorf("set one of "+strings.Join(names, ", "), "a real provider takes a key, and the environment has none")
}

// trustStores are where Linux systems keep the authorities that they trust. The
// first is where most programs look.
var trustStores = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// addTrust gives the base image the host's authorities, without which it could
// reach no real provider.
func (s *supplies) addTrust(t *topology.Topology, m *topology.Machine) {
	if !t.RealProvider || !m.Image.IsBase() {
		return
	}
	for _, store := range trustStores {
		if data, err := os.ReadFile(store); err == nil {
			for _, name := range trustStores {
				s.files = append(s.files, wire.File{Path: name, Data: data, Mode: 0o644})
			}
			return
		}
	}
}
