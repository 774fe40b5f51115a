package docker_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/topology"
)

// checkOwnedStream shows that a stream attached through c carries any bytes
// both ways, and that closing it ends the container.
func checkOwnedStream(t *testing.T, local, c *docker.Client) {
	t.Helper()
	image := dockertest.Name()
	dockertest.BusyBox(t, local, image+":1")
	name := dockertest.Create(t, c, docker.ContainerSpec{
		Image: image + ":1", Args: []string{"/bin/sh", "-c", "cat; exit 7"}, StdinOnce: true, Labels: map[string]string{image: ""},
	})
	stream, err := c.Attach(t.Context(), name, true, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	exited := must(c.WatchExit(t.Context(), name))
	if err := c.StartContainer(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	// It begins with the keys that would detach from a terminal.
	sent := append([]byte("\x10\x11"), make([]byte, 1<<20)...)
	must(rand.Read(sent[2:]))
	go func() { _, _ = stream.Write(sent) }() // a failure shows as a short read
	got := make([]byte, len(sent))
	if n, err := io.ReadFull(stream, got); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes came back, not the %d that were sent: %v", n, len(sent), err)
	}
	if err := stream.Close(); err != nil {
		t.Error(err)
	}
	labtest.Await(t, "the container to go", func() bool {
		return len(must(local.List(t.Context(), image, docker.KindContainer))) == 0
	})
	if status := <-exited; status != 7 {
		t.Errorf("it ended with status %d, want 7", status)
	}
}

func TestClosingTheStreamEndsAnOwnedContainer(t *testing.T) {
	t.Parallel()
	c := dockertest.Connect(t)
	checkOwnedStream(t, c, c)
}

func TestObjectsAreMadeUsedAndRemovedByLabel(t *testing.T) {
	t.Parallel()
	c, ctx, name := dockertest.Connect(t), t.Context(), dockertest.Name()
	dockertest.BusyBox(t, c, name+":1")
	labels := map[string]string{name: "yes"}
	for _, kind := range []docker.Kind{docker.KindVolume, docker.KindNetwork, docker.KindContainer} {
		dockertest.Remove(t, c, kind, name)
	}
	// The range is reserved for tests, and the subnet is one of 8,192 in it.
	var subnet netip.Prefix
	var plan topology.Network
	err := docker.ErrOverlap
	for try := 0; try < 10 && errors.Is(err, docker.ErrOverlap); try++ {
		var b [3]byte
		must(rand.Read(b[:]))
		subnet = netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18 + b[0]&1, b[1], b[2] & 0xf0}), 28)
		plan = topology.Network{Internal: true, Subnets: []topology.Subnet{{Prefix: subnet}}}
		err = c.CreateNetwork(ctx, name, plan, labels)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := c.CreateNetwork(ctx, name+"-again", plan, labels); !errors.Is(err, docker.ErrOverlap) {
		t.Errorf("a second network on %v: got %v, want ErrOverlap", subnet, err)
	}
	if got := must(c.Subnets(ctx))[name]; len(got) != 1 || got[0] != subnet {
		t.Errorf("its subnets are %v, want %v", got, subnet)
	}
	must(c.CreateVolume(ctx, docker.VolumeSpec{Name: name, Labels: labels}))
	if got := must(c.CreateVolume(ctx, docker.VolumeSpec{Name: name, Labels: map[string]string{name: "second"}})); got[name] != "yes" {
		t.Errorf("a second maker of the volume got the labels %v, want the first's", got)
	}
	address := subnet.Addr().Next().Next().Next()
	err = c.CreateContainer(ctx, docker.ContainerSpec{
		Name: name, Image: name + ":1", Labels: labels, Args: []string{"/bin/sh", "-c", "cat"}, OpenStdin: true,
		Networks: []topology.Attachment{{Network: name, IPv4: address, MAC: "02:00:00:00:00:2a"}},
		Mounts:   []topology.Mount{{Kind: topology.VolumeMount, Source: name, Target: "/data", ReadOnly: true}},
	})
	if err := errors.Join(err, c.StartContainer(ctx, name)); err != nil {
		t.Fatal(err)
	}
	if got := must(c.Addresses(ctx, name)).ByNetwork[name]; got != address {
		t.Errorf("its address is %v, want %v", got, address)
	}
	var stderr strings.Builder
	stream := must(c.Exec(ctx, name, []string{"/bin/sh", "-c", "cat /sys/class/net/eth0/address; touch /data/x"}, &stderr))
	defer stream.Close()
	labtest.Contains(t, string(must(io.ReadAll(stream))), "02:00:00:00:00:2a")
	labtest.Contains(t, stderr.String(), "Read-only file system")

	removeErr := c.Remove(ctx, docker.Object{Kind: docker.KindVolume, Name: name})
	if removeErr == nil || !strings.Contains(removeErr.Error(), "removing the volume "+name) {
		t.Errorf("removing a volume in use: got %v", removeErr)
	}
	if n, err := c.RemoveLabelled(ctx, name+"=yes"); n != 3 || err != nil {
		t.Errorf("RemoveLabelled = %d, %v; want 3", n, err)
	}
	if left := must(c.List(ctx, name, docker.KindContainer, docker.KindNetwork, docker.KindVolume)); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}
