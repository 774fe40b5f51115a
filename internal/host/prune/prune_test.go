package prune

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/topology"
)

// With childVariable set, the test binary is an owner that prints its ID and
// waits. It has a watcher if the value is a daemon's address.
const childVariable = "PRUNE_TEST_CHILD"

func TestMain(m *testing.M) {
	host, isChild := os.LookupEnv(childVariable)
	if !isChild {
		os.Exit(m.Run())
	}
	if host != "" {
		if _, err := Hold(docker.Endpoint{Host: host}); err != nil {
			panic(err)
		}
	}
	fmt.Println(owner.Self())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startOwner(t *testing.T, watched string) (id owner.ID, kill func()) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+watched)
	_, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return owner.ID(strings.TrimSpace(line)), kill
}

func makeVolume(t *testing.T, c *docker.Client, labels map[string]string) string {
	t.Helper()
	name := dockertest.Name()
	dockertest.Remove(t, c, docker.KindVolume, name)
	if _, err := c.CreateVolume(t.Context(), docker.VolumeSpec{Name: name, Labels: labels}); err != nil {
		t.Fatal(err)
	}
	return name
}

func hasVolume(t *testing.T, c *docker.Client, name string) bool {
	t.Helper()
	_, found, err := c.VolumeLabels(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// A lab is a volume and a container, which has not been started.
type lab struct{ name, container string }

func makeLab(t *testing.T, c *docker.Client, image string, id owner.ID) lab {
	t.Helper()
	labels := map[string]string{docker.OwnerLabel: string(id), docker.LabLabel: dockertest.Name()}
	makeVolume(t, c, labels)
	spec := docker.ContainerSpec{Image: image, Labels: labels, Args: []string{"/bin/sh", "-c", "cat"}, OpenStdin: true}
	return lab{labels[docker.LabLabel], dockertest.Create(t, c, spec)}
}

func (l lab) objects(t *testing.T, c *docker.Client) []docker.Object {
	t.Helper()
	objects, err := c.List(t.Context(), docker.LabLabel+"="+l.name, labKinds...)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func (l lab) start(t *testing.T, c *docker.Client) {
	t.Helper()
	if err := c.StartContainer(t.Context(), l.container); err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) (c *docker.Client, image string) {
	t.Helper()
	c, image = dockertest.Connect(t), dockertest.Name()+":1"
	dockertest.BusyBox(t, c, image)
	return c, image
}

func TestDeadRemovesOnlyWhatTheDeadLeft(t *testing.T) {
	t.Parallel()
	c, image := connect(t)
	dead, kill := startOwner(t, "")
	alive, _ := startOwner(t, "")
	left, inUse, elsewhere := makeLab(t, c, image, dead), makeLab(t, c, image, alive), makeLab(t, c, image, "elsewhere.1.1")
	left.start(t, c)
	family := dockertest.Name()
	filledBy := func(id owner.ID) string {
		return makeVolume(t, c, map[string]string{docker.CacheLabel: family, docker.WriterLabel: string(id)})
	}
	unfinished, finished := filledBy(dead), filledBy(dead)
	kept := map[string]string{
		"a bystander": makeVolume(t, c, nil), "a volume being filled": filledBy(alive), "a filled volume": finished,
		"its marker": makeVolume(t, c, map[string]string{docker.CacheLabel: family, docker.CompleteLabel: finished}),
	}
	kill()

	// Any other run may prune them first, so what counts is what is left.
	_, err := Dead(t.Context(), c)
	if objects := left.objects(t, c); len(objects) > 0 || hasVolume(t, c, unfinished) {
		t.Errorf("the dead owner still has %v or the volume %s; Dead's error: %v", objects, unfinished, err)
	}
	for what, l := range map[string]lab{"a live owner's lab": inUse, "an unknown owner's new lab": elsewhere} {
		if objects := l.objects(t, c); len(objects) != 2 {
			t.Errorf("%s is down to %v", what, objects)
		}
	}
	for what, name := range kept {
		if !hasVolume(t, c, name) {
			t.Errorf("%s was removed", what)
		}
	}
}

func TestAnUnknownOwnerIsJudgedByItsLab(t *testing.T) {
	t.Parallel()
	c, image := connect(t)
	l := makeLab(t, c, image, "elsewhere.1.1")
	// The daemon's clock cannot be changed, so the test changes the checker's clock.
	abandonedAfter := func(wait time.Duration, clockErr error) bool {
		j := abandonChecker{now: func() (time.Time, error) {
			now, err := c.Now(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return now.Add(wait), clockErr
		}}
		return j.abandoned(l.objects(t, c), docker.OwnerLabel, startGrace)
	}
	if abandonedAfter(0, nil) {
		t.Error("a lab that may be starting is taken for abandoned")
	}
	if !abandonedAfter(startGrace, nil) {
		t.Error("an old lab in which nothing runs is kept")
	}
	if abandonedAfter(startGrace, errors.New("no answer")) {
		t.Error("a lab of no known age is taken for abandoned")
	}
	l.start(t, c)
	if abandonedAfter(1000*time.Hour, nil) {
		t.Error("a lab that runs is taken for abandoned")
	}
}

func TestTheWatcherRemovesWhatAKilledOwnerHeld(t *testing.T) {
	t.Parallel()
	c, image := connect(t)
	id, kill := startOwner(t, c.Endpoint.Host)
	held, other := makeLab(t, c, image, id), makeLab(t, c, image, owner.Self())
	unfinished := makeVolume(t, c, map[string]string{docker.CacheLabel: dockertest.Name(), docker.WriterLabel: string(id)})
	held.start(t, c)
	kill()
	labtest.Await(t, "the watcher", func() bool { return len(held.objects(t, c)) == 0 && !hasVolume(t, c, unfinished) })
	if objects := other.objects(t, c); len(objects) != 2 {
		t.Errorf("another owner's lab is down to %v", objects)
	}
}

func TestTheWatcherIdlesOnceAllIsReleased(t *testing.T) {
	t.Parallel()
	c := dockertest.Connect(t)
	id := owner.ID(dockertest.Name())
	volume := makeVolume(t, c, map[string]string{docker.OwnerLabel: string(id), docker.LabLabel: string(id)})
	watcherConfig{Owner: id, Endpoint: c.Endpoint}.watch(strings.NewReader("1\n2\n1\n0\n"))
	if !hasVolume(t, c, volume) {
		t.Error("it went to the daemon though nothing was held")
	}
}

// The daemon's cache is shared with other tests, so this one empties a family of its own.
func TestCacheKeepsWhatIsInUse(t *testing.T) {
	t.Parallel()
	c, image := connect(t)
	family := dockertest.Name()
	filled := func() string {
		return makeVolume(t, c, map[string]string{docker.CacheLabel: family, docker.WriterLabel: string(owner.Self())})
	}
	marker := func(volume string) string {
		return makeVolume(t, c, map[string]string{docker.CacheLabel: family, docker.CompleteLabel: volume})
	}
	idle, mounted, filling := filled(), filled(), filled()
	ours, theirs := dockertest.Name()+":1", "users-"+dockertest.Name()+":1"
	wantRemoved, wantKept := []string{idle, marker(idle), ours}, []string{mounted, marker(mounted), filling}
	dockertest.Create(t, c, docker.ContainerSpec{
		Image: image, Args: []string{"/bin/sh"}, Mounts: []topology.Mount{{Kind: topology.VolumeMount, Source: mounted, Target: "/kit"}},
	})
	dockertest.Remove(t, c, docker.KindImage, ours)
	dockertest.Remove(t, c, docker.KindImage, theirs)
	labtest.Must(t, c.LoadImage(t.Context(), ours, map[string]string{docker.CacheLabel: family}, func(*tar.Writer) error { return nil }))
	labtest.Must(t, c.Tag(t.Context(), ours, theirs))

	removed, kept, err := cache(t.Context(), c, docker.CacheLabel+"="+family)
	labtest.Must(t, err)
	left, err := c.List(t.Context(), docker.CacheLabel+"="+family, docker.KindVolume, docker.KindImage)
	labtest.Must(t, err)
	wantNames(t, "removed", removed, wantRemoved)
	wantNames(t, "kept", kept, wantKept)
	wantNames(t, "left", left, wantKept)
	if _, found, err := c.Image(t.Context(), theirs); !found {
		t.Errorf("the user's own name for the image is gone: %v", err)
	}
}

func wantNames(t *testing.T, what string, objects []docker.Object, want []string) {
	t.Helper()
	var got []string
	for _, o := range objects {
		got = append(got, o.Name)
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("%s %q, want %q", what, got, want)
	}
}
