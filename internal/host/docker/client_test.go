package docker_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/unavailable"
)

// A mockDaemon reports API versions or an operating system that the real daemon does not have.
type mockDaemon struct{ oldest, newest, os string }

func (d mockDaemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Api-Version", d.newest)
	w.Header().Set("Content-Type", "application/json")
	switch asked := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v"), "/version"); {
	case r.URL.Path == "/_ping":
	case asked < d.oldest:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message": "client version %s is too old. Minimum supported API version is %s"}`, asked, d.oldest)
	case asked > d.newest:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message": "client version %s is too new. Maximum supported API version is %s"}`, asked, d.newest)
	default:
		fmt.Fprintf(w, `{"Version": "mock", "Os": %q, "Arch": "arm64"}`, d.os)
	}
}

func (d mockDaemon) start(t *testing.T) (host string, stop func()) {
	t.Helper()
	// A test's own folder may be too long for a socket's path.
	t.Chdir(t.TempDir())
	listener, err := net.Listen("unix", "./mock")
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: d}}
	server.Start()
	t.Cleanup(server.Close)
	return "unix://./mock", server.Close
}

// connect finds the daemon and connects, as every command does.
func connect(t *testing.T, flag string) (*docker.Client, error) {
	t.Helper()
	endpoint, err := docker.FindEndpoint(flag)
	if err != nil {
		t.Fatal(err)
	}
	c, err := docker.Connect(t.Context(), endpoint)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

func TestAnAPIVersionIsAgreed(t *testing.T) {
	for name, c := range map[string]struct {
		daemon         mockDaemon
		pinned, agreed string
		refusal        []string
	}{
		"minimum 1.44": {daemon: mockDaemon{"1.44", "1.53", "linux"}, agreed: "1.51"},
		"maximum 1.41": {daemon: mockDaemon{"1.12", "1.41", "linux"}, agreed: "1.41"},
		"pinned":       {daemon: mockDaemon{"1.44", "1.53", "linux"}, pinned: "1.45", agreed: "1.45"},
		"pinned too low": {
			daemon: mockDaemon{"1.44", "1.53", "linux"}, pinned: "1.32", refusal: []string{"1.32", "1.44", "unset DOCKER_API_VERSION"},
		},
		"pinned too high": {
			daemon: mockDaemon{"1.12", "1.41", "linux"}, pinned: "1.50", refusal: []string{"1.50", "1.41", "unset DOCKER_API_VERSION"},
		},
		"none in common": {daemon: mockDaemon{"1.60", "1.70", "linux"}, refusal: []string{"1.51", "1.60", "upgrade the older"}},
		"not Linux":      {daemon: mockDaemon{"1.12", "1.41", "windows"}, refusal: []string{"it runs windows containers"}},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			t.Setenv("DOCKER_API_VERSION", c.pinned)
			host, _ := c.daemon.start(t)
			client, err := connect(t, host)
			if c.refusal != nil {
				dockertest.WantUnavailable(t, err, c.refusal...)
			} else if err != nil || client.APIVersion != c.agreed || client.Arch != "arm64" {
				t.Errorf("got %+v, %v; want API %s on arm64", client, err, c.agreed)
			}
		})
	}
}

func TestTheCurrentContextHasNoFallback(t *testing.T) {
	isolate(t)
	host, stop := mockDaemon{"1.12", "1.41", "linux"}.start(t)
	contextCommand(t, "create", "desk", "--docker", "host="+host)
	contextCommand(t, "use", "desk")
	if c, err := connect(t, ""); err != nil || c.Version != "mock" {
		t.Fatalf("got %+v, %v; want the context's daemon", c, err)
	}
	stop()
	_, err := connect(t, "")
	dockertest.WantUnavailable(t, err, "no Docker daemon at "+host+` (from the Docker context "desk"): nothing answers there`,
		"fix: start Docker")
}

func TestAnUnknownSchemeIsRefused(t *testing.T) {
	isolate(t)
	_, err := connect(t, "fd://3")
	dockertest.WantUnavailable(t, err, `unknown scheme "fd"`, "use unix:///PATH")
}

func TestAnInterruptionIsNotAMissingDaemon(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := docker.Connect(ctx, docker.Endpoint{Host: "unix://" + filepath.Join(t.TempDir(), "none")})
	if !errors.Is(err, context.Canceled) || errors.Is(err, unavailable.Err) {
		t.Errorf("got %v, want the context's error", err)
	}
}
