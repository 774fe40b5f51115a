//go:build nightly

package labtest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestOwnDaemon(t *testing.T) {
	for name, end := range map[string]func(*labtest.Daemon){"kill": (*labtest.Daemon).Kill, "stop": (*labtest.Daemon).Stop,
		"hang": (*labtest.Daemon).Hang} {
		var dir string
		t.Run(name, func(t *testing.T) {
			d := labtest.OwnDaemon(t)
			dir = filepath.Dir(strings.TrimPrefix(d.Unix(), "unix://"))
			d.Shell("! test -e " + t.TempDir())
			url, env := d.SSH()
			t.Setenv("PATH", strings.TrimPrefix(env[0], "PATH="))
			t.Setenv("DOCKER_HOST", url)
			image := labtest.BusyBox(t)
			t.Setenv("DOCKER_HOST", d.TCP())
			c := labtest.Client(t)
			spec := docker.ContainerSpec{Name: dockertest.Name(), Image: image, Args: []string{"sleep", "1000"}, StopSignal: "KILL"}
			labtest.Must(t, c.CreateContainer(t.Context(), spec))
			labtest.Must(t, c.StartContainer(t.Context(), spec.Name))
			labtest.Must(t, c.Pause(t.Context(), spec.Name))
			end(d)
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			if _, err := c.Now(ctx); err == nil {
				t.Error("the daemon still answers")
			}
		})
		left, _ := filepath.Glob("/sys/fs/cgroup/*/" + filepath.Base(dir))
		if _, err := os.Stat(dir); dir != "" && (err == nil || len(left) > 0) {
			t.Errorf("%s or its cgroups %q are left", dir, left)
		}
	}
}
