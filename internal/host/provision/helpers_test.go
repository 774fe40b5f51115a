package provision

import (
	"context"
	"errors"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

var here = topology.Pos{File: "compose.yaml", Line: 3, Column: 5}

func quiet(string) {}

// wantProblem checks that err is a problem in the user's file, at the position here, and contains all the texts.
func wantProblem(t *testing.T, err error, texts ...string) {
	t.Helper()
	problems, ok := errors.AsType[topology.Problems](err)
	if !ok || errors.Is(err, unavailable.Err) || len(problems) != 1 || problems[0].Pos != here {
		t.Fatalf("got %T: %[1]v\nwant one problem at %v", err, here)
	}
	labtest.Contains(t, err.Error(), texts...)
}

// adopt gives a kit a family and a name that no other run has; different versions still get different names. The
// family's volumes are removed when the test ends.
func adopt(t *testing.T, c *docker.Client, family string, kit *Kit) *Kit {
	t.Cleanup(func() {
		if _, err := c.RemoveLabelled(context.WithoutCancel(t.Context()), docker.CacheLabel+"="+family); err != nil {
			t.Error(err)
		}
	})
	kit.family, kit.name = family, family+"-"+kit.name
	return kit
}

// mount puts a kit on the daemon, and says how a container gets it.
func mount(t *testing.T, c *docker.Client, kit *Kit) []topology.Mount {
	t.Helper()
	volume, err := New(c, quiet).Volume(t.Context(), kit)
	if err != nil {
		t.Fatal(err)
	}
	return []topology.Mount{{Kind: topology.VolumeMount, Source: volume, Target: kit.Target, ReadOnly: true}}
}

// busyBox returns the name of a new image that has /bin/sh and no C library.
func busyBox(t *testing.T, c *docker.Client) string {
	t.Helper()
	name := dockertest.Name() + ":1"
	dockertest.BusyBox(t, c, name)
	return name
}
