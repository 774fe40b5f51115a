package docker_test

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/topology"
)

// newerDaemon has the API versions of Docker 29, and answers one call with reply.
// The channel gets the body of that call.
func newerDaemon(t *testing.T, call, reply string) (*docker.Client, <-chan string) {
	t.Helper()
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != call {
			mockDaemon{"1.44", "1.53", "linux"}.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	t.Setenv("DOCKER_API_VERSION", "")
	c, err := docker.Connect(t.Context(), docker.Endpoint{Host: strings.Replace(server.URL, "http", "tcp", 1)})
	labtest.Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c, bodies
}

func TestANewerDaemonGetsEveryMACAddressAtCreation(t *testing.T) {
	const first, second = "02:00:00:00:00:01", "02:00:00:00:00:02"
	c, created := newerDaemon(t, "create", `{"Id": "a"}`)
	labtest.Must(t, c.CreateContainer(t.Context(), docker.ContainerSpec{
		Name: "a", Args: []string{"true"}, Networks: []topology.Attachment{{Network: "front", MAC: first}, {Network: "back", MAC: second}},
	}))
	labtest.Contains(t, <-created, first, second, `"NetworkMode":"front"`)
}

func TestAFailureIsKnownByItsDetailAlone(t *testing.T) {
	c, _ := newerDaemon(t, "load", `{"errorDetail": {"message": "no space left"}}`)
	labtest.Fails(t, c.LoadImage(t.Context(), "a", nil, func(*tar.Writer) error { return nil }), "no space left")
}
