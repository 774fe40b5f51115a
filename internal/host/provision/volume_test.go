package provision

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// fileKit returns a kit of one file of 1 MiB, which calls midway halfway through it.
func fileKit(t *testing.T, c *docker.Client, midway func() error) *Kit {
	write := func(tw *tar.Writer) error {
		half := strings.Repeat("x", 512<<10)
		headerErr := tw.WriteHeader(&tar.Header{Name: "file", Mode: 0o644, Size: 1 << 20})
		_, firstErr := io.WriteString(tw, half)
		if err := errors.Join(headerErr, firstErr, midway()); err != nil {
			return err
		}
		_, err := io.WriteString(tw, half)
		return err
	}
	return adopt(t, c, dockertest.Name(), &Kit{
		Target: "/kit", name: "file", open: func(context.Context) (func(*tar.Writer) error, error) { return write, nil },
	})
}

// wantOnly checks which of the kit's volumes and filling containers exist.
func wantOnly(t *testing.T, c *docker.Client, kit *Kit, want ...string) {
	t.Helper()
	volumes, err1 := c.List(t.Context(), docker.CacheLabel+"="+kit.family, docker.KindVolume)
	containers, err2 := c.List(t.Context(), docker.OwnerLabel+"="+string(owner.Self()), docker.KindContainer)
	var got []string
	for _, o := range slices.Concat(volumes, containers) {
		if strings.Contains(o.Name, kit.family) {
			got = append(got, o.Name)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) || err1 != nil || err2 != nil {
		t.Errorf("the daemon has %q (%v, %v), want %q", got, err1, err2, want)
	}
}

func TestRacingFillsHaveOneWinner(t *testing.T) {
	t.Parallel()
	c := dockertest.Connect(t)
	const racers = 4
	// None can finish until all have begun.
	var mu sync.Mutex
	var begun int
	allBegun := make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	kit := fileKit(t, c, func() error {
		mu.Lock()
		begun++
		if begun == racers {
			close(allBegun)
		}
		mu.Unlock()
		select {
		case <-allBegun:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	names := make([]string, racers)
	var wg sync.WaitGroup
	for i := range names {
		wg.Go(func() {
			var err error
			if names[i], err = New(c, quiet).Volume(ctx, kit); err != nil {
				t.Error(err)
				cancel()
			}
		})
	}
	wg.Wait()
	mounts := mount(t, c, kit)
	if winner := mounts[0].Source; begun != racers || !slices.Equal(names, slices.Repeat([]string{winner}, racers)) {
		t.Fatalf("%d fills gave %q, and a later caller got %s", begun, names, winner)
	}
	wantOnly(t, c, kit, docker.Prefix+kit.name, names[0])
	if got := dockertest.Run(t, c, busyBox(t, c), mounts, "/bin/sh", "-c", "wc -c </kit/file"); got != "1048576\n" {
		t.Errorf("the file has %q bytes", got)
	}
}

func TestAFailedFillLeavesNothing(t *testing.T) {
	t.Parallel()
	c := dockertest.Connect(t)
	kit := fileKit(t, c, func() error { return errors.New("the disk gave out") })
	if _, err := New(c, quiet).Volume(t.Context(), kit); err == nil || !strings.Contains(err.Error(), "the disk gave out") {
		t.Errorf("got %v, want the cause", err)
	}
	wantOnly(t, c, kit)

	ctx, cancel := context.WithCancel(t.Context())
	kit = fileKit(t, c, func() error { cancel(); return nil })
	if _, err := New(c, quiet).Volume(ctx, kit); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
	wantOnly(t, c, kit)
}

func TestAVolumeRemovedByHandIsFilledAgain(t *testing.T) {
	t.Parallel()
	c := dockertest.Connect(t)
	kit := fileKit(t, c, func() error { return nil })
	first := mount(t, c, kit)[0].Source
	dockertest.CLI(t, c, "volume", "rm", first)
	wantOnly(t, c, kit, docker.Prefix+kit.name, mount(t, c, kit)[0].Source)
}

func TestTheLatestAndTheYoungVersionsStay(t *testing.T) {
	for ages, want := range map[string]string{
		"":                   "",
		"0s 5h 9h":           "",
		"9h 0s 7h 5h 3h":     "7h 9h",
		"0s 1m 2m 3m 1h 61m": "61m",
	} {
		var volumes []docker.Object
		for name := range strings.FieldsSeq(ages) {
			age, err := time.ParseDuration(name)
			labtest.Must(t, err)
			created := time.Unix(1e9, 0).Add(-age)
			volumes = append(volumes, docker.Object{Name: name + "-files", Created: created},
				docker.Object{Name: name, Created: created, Labels: map[string]string{docker.CompleteLabel: name + "-files"}})
		}
		var got []string
		for _, marker := range outdated(volumes) {
			got = append(got, marker.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("of versions aged %q, %q go; want %q", ages, got, want)
		}
	}
}
