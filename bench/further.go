package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision/hostfs"
)

// topologyWith returns the default topology with these settings for the surface and the engine.
func topologyWith(surface, engine string) string {
	return fmt.Sprintf("services: {surface: {%s}, engine: {%s}, model: {}}\nnetworks: {default: {internal: true}}\n", surface, engine)
}

// further prepares the time that one more scenario adds to a run: the difference between two runs, for each scenario that one has more.
func (b *bench) further(ctx context.Context, more int, compose string) (trial, error) {
	const few = 2 // a run of one would have no keepers
	short, err := b.suite(ctx, few, compose)
	if err != nil {
		return nil, err
	}
	long, err := b.suite(ctx, few+more, compose)
	return func(ctx context.Context) (float64, error) {
		shorter, shortErr := short(ctx)
		longer, longErr := long(ctx)
		return (longer - shorter) / float64(more), errors.Join(shortErr, longErr)
	}, err
}

// furtherScenario times one more scenario, on the base image and on a Debian one, against the peer's job.
func furtherScenario(ctx context.Context, b *bench) ([]row, error) {
	const debianFiles = 10_000
	theirs, err := b.peerJob(ctx)
	if err != nil {
		return nil, err
	}
	image, err := b.debianImage(ctx, debianFiles)
	if err != nil {
		return nil, err
	}
	base, err := b.further(ctx, 2*suiteSize, "")
	if err != nil {
		return nil, err
	}
	debian, err := b.further(ctx, suiteSize, topologyWith("image: "+image, "image: "+image))
	if err != nil {
		return nil, err
	}
	samples, err := interleave(ctx, b.longRounds(), theirs, base, debian)
	if err != nil {
		return nil, err
	}
	against := &peer{testcontainers, samples[0]}
	return []row{
		{work: "Each further scenario, base image", unit: "s", ours: samples[1], peer: against, target: target{atMost: 1.0 / 15}},
		{work: "Each further scenario, 10,000 files of Debian", unit: "s", ours: samples[2], peer: against, target: target{atMost: 1.0 / 6}},
	}, nil
}

// imageSizes times a further scenario whose engine is restored, against one whose engine is replaced because it has an added capability.
// The engine is the worst case for restoring: no other machine has a credential, so nothing else has to list its files.
func imageSizes(ctx context.Context, b *bench) (rows []row, _ error) {
	for _, files := range []int{10_000, 20_000, 40_000} {
		image, err := b.debianImage(ctx, files)
		if err != nil {
			return nil, err
		}
		var trials []trial
		for _, engine := range []string{"image: " + image, "cap_add: [LEASE], image: " + image} {
			t, err := b.further(ctx, suiteSize, topologyWith("", engine))
			if err != nil {
				return nil, err
			}
			trials = append(trials, t)
		}
		samples, err := interleave(ctx, min(b.rounds, 2), trials...)
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("Each further scenario, engine of %d files", files)
		rows = append(rows, row{work: work, unit: "s", ours: samples[0], peer: &peer{"replacing it", samples[1]}})
	}
	return rows, nil
}

// debianImage returns the base image with that many more files and folders: the tree of this host's Debian packages, below /debian.
// Each file holds only its own name, since no scenario reads them.
func (b *bench) debianImage(ctx context.Context, count int) (string, error) {
	name := fmt.Sprintf("%sbench-debian:%d", docker.Prefix, count)
	if _, found, err := b.client.Image(ctx, name); found || err != nil {
		return name, err
	}
	progress("  making the image %s", name)
	listing, err := exec.CommandContext(ctx, "dpkg-query", "--show", "--showformat=${db-fsys:Files}").Output()
	if err != nil {
		return "", fmt.Errorf("listing this host's Debian packages: %w", err)
	}
	files, entries := map[string]file{}, map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		source := strings.TrimSpace(line)
		if info, err := os.Lstat(source); err != nil || !info.Mode().IsRegular() || len(entries) >= count {
			continue
		}
		target := path.Join("debian", source)
		files[target] = file{data: []byte(source), mode: 0o644}
		for ; target != "."; target = path.Dir(target) {
			entries[target] = true
		}
	}
	if len(entries) < count {
		return "", fmt.Errorf("this host's Debian packages have only %d files and folders, not %d", len(entries), count)
	}
	base, err := hostfs.Base()
	if err != nil {
		return "", err
	}
	return name, b.client.LoadImage(ctx, name, map[string]string{docker.CacheLabel: "bench-debian"}, func(tw *tar.Writer) error {
		return writeOverlay(tw, base, files)
	})
}
