package dockertest

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/internal/text/tail"
)

// The credentials of a Registry's only account.
const (
	User     = "tester"
	Password = "open sesame"
)

// A Registry is a real image registry on loopback that requires a login. Use [Registry.Name] for every image that the
// daemon may try to pull, so that the test contacts no other registry.
type Registry struct{ Host string }

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)\D`)

// StartRegistry starts a registry that ends with the test.
func StartRegistry(t testing.TB) Registry {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	dir := Folder(t, map[string]string{
		"htpasswd": User + ":" + string(hash) + "\n",
		"config.yml": `version: 0.1
storage: {inmemory: {}}
http: {addr: "127.0.0.1:0"}
auth: {htpasswd: {realm: test, path: htpasswd}}
`,
	})
	var log tail.Buffer
	cmd := exec.CommandContext(t.Context(), labtest.Program(t, "docker-registry"), "serve", "config.yml")
	cmd.Dir, cmd.Stderr = dir, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	labtest.Await(t, "the registry to listen", func() bool { return listening.MatchString(log.String()) })
	return Registry{Host: listening.FindStringSubmatch(log.String())[1]}
}

// Name returns a new name for an image of this registry.
func (r Registry) Name() string { return r.Host + "/" + Name() + ":1" }

// Login returns a folder for DOCKER_CONFIG, as docker login would leave it.
func (r Registry) Login(t testing.TB, password string) string {
	t.Helper()
	auth := base64.StdEncoding.EncodeToString([]byte(User + ":" + password))
	return Folder(t, map[string]string{"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.Host, auth)})
}

// Move pushes an image to the registry, and removes it from the daemon.
func (r Registry) Move(t testing.TB, c *docker.Client, name string) {
	t.Helper()
	CLI(t, c, "--config", r.Login(t, Password), "push", name)
	CLI(t, c, "rmi", name)
}
