package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"
)

const (
	smallCount, smallSize = 100, 1 << 10
	// smallBatches divides the files into rounds, because the peer takes
	// minutes to copy them all once with a call for each.
	smallBatches = 10
	largeMiB     = 200
	// inbox is on the container's own disk on both sides, and open to all users.
	inbox = "/var/tmp/inbox"
	// listing prints a checksum of the names, sizes and contents of a folder's files.
	listing = "export LC_ALL=C; cksum -- * | cksum"
)

// A parcel is a folder of the host that holds files of random bytes.
type parcel struct {
	dir   string
	names []string
	// sum is what listing prints for it.
	sum string
}

func newParcel(ctx context.Context, parent string, count int, size int64) (*parcel, error) {
	parent, err := os.MkdirTemp(parent, "parcel")
	if err != nil {
		return nil, err
	}
	// The peer names a copied folder after its source.
	p := &parcel{dir: filepath.Join(parent, path.Base(inbox))}
	if err := os.Mkdir(p.dir, 0o755); err != nil {
		return nil, err
	}
	for i := range count {
		p.names = append(p.names, fmt.Sprintf("%04d", i))
		if err := save(filepath.Join(p.dir, p.names[i]), io.LimitReader(rand.Reader, size)); err != nil {
			return nil, err
		}
	}
	p.sum, err = hostSum(ctx, p.dir)
	return p, err
}

func save(name string, data io.Reader) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, data)
	return errors.Join(err, f.Close())
}

func hostSum(ctx context.Context, dir string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", "-c", listing)
	cmd.Dir = dir
	sum, err := cmd.Output()
	return string(sum), err
}

// A carrier copies one file or folder between the host and a machine.
type carrier func(ctx context.Context, from, to string) error

// eachFile makes a call for every file of the folder.
func (p *parcel) eachFile(carry carrier) carrier {
	return func(ctx context.Context, from, to string) error {
		for _, name := range p.names {
			if err := carry(ctx, path.Join(from, name), path.Join(to, name)); err != nil {
				return err
			}
		}
		return nil
	}
}

// sending returns a trial that gives the seconds it takes to copy the parcel to
// an empty inbox, where it is then checked and stays.
func (p *parcel) sending(sh shell, carry carrier) trial {
	return func(ctx context.Context) (float64, error) {
		if _, err := sh(ctx, "rm -rf "+inbox); err != nil {
			return 0, err
		}
		return p.deliver(func() error { return carry(ctx, p.dir, inbox) }, func() (string, error) { return sh(ctx, "cd "+inbox+" && "+listing) })
	}
}

// fetching is the reverse of sending, which must have been done.
func (p *parcel) fetching(carry carrier) trial {
	return func(ctx context.Context) (float64, error) {
		dir, err := os.MkdirTemp(filepath.Dir(p.dir), "fetched")
		if err != nil {
			return 0, err
		}
		took, err := p.deliver(func() error { return carry(ctx, inbox, dir) }, func() (string, error) { return hostSum(ctx, dir) })
		return took, errors.Join(err, os.RemoveAll(dir))
	}
}

// deliver times carry, and then compares the sum of what arrived.
func (p *parcel) deliver(carry func() error, arrived func() (string, error)) (float64, error) {
	began := time.Now()
	if err := carry(); err != nil {
		return 0, err
	}
	took := time.Since(began)
	sum, err := arrived()
	if err == nil && sum != p.sum {
		err = fmt.Errorf("the files arrived changed: their checksum is %q, not %q", sum, p.sum)
	}
	return took.Seconds(), err
}

func (p pair) theirUpload(ctx context.Context, from, to string) error {
	return p.theirs.CopyFileToContainer(ctx, from, to, 0o755)
}

func (p pair) theirDownload(ctx context.Context, from, to string) error {
	data, err := p.theirs.CopyFileFromContainer(ctx, from)
	if err != nil {
		return err
	}
	defer data.Close()
	return save(to, data)
}

// smallFiles copies many files in: with a call for each, and with one for all.
func smallFiles(ctx context.Context, b *bench, p pair) ([]row, error) {
	tree, err := newParcel(ctx, b.dir, smallCount, smallSize)
	if err != nil {
		return nil, err
	}
	together, err := interleave(ctx, b.longRounds(), tree.sending(p.ourShell, p.ours.Upload), tree.sending(p.theirShell, p.theirUpload))
	if err != nil {
		return nil, err
	}
	batch, err := newParcel(ctx, b.dir, smallCount/smallBatches, smallSize)
	if err != nil {
		return nil, err
	}
	singly, err := takeTurns(ctx, min(b.rounds, smallBatches),
		batch.sending(p.ourShell, batch.eachFile(p.ours.Upload)), batch.sending(p.theirShell, batch.eachFile(p.theirUpload)))
	if err != nil {
		return nil, err
	}
	forAll := func(seconds float64) float64 { return seconds * smallBatches }
	return []row{
		{work: "1,000 small files in, a call for each", unit: "s", ours: singly[0].as(forAll), peer: &peer{testcontainers, singly[1].as(forAll)},
			target: target{atMost: 1.0 / 20}},
		{work: "1,000 small files in, as one folder", unit: "s", ours: together[0], peer: &peer{testcontainers, together[1]}},
	}, nil
}

// largeFile copies one file in, and then out to a file of the host.
func largeFile(ctx context.Context, b *bench, p pair) (rows []row, err error) {
	file, err := newParcel(ctx, b.dir, 1, largeMiB<<20)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(file.dir)) }()
	rate := func(seconds float64) float64 { return largeMiB / seconds }
	for _, way := range []struct {
		name         string
		ours, theirs trial
	}{
		{"in", file.sending(p.ourShell, file.eachFile(p.ours.Upload)), file.sending(p.theirShell, file.eachFile(p.theirUpload))},
		{"out", file.fetching(file.eachFile(p.ours.Download)), file.fetching(file.eachFile(p.theirDownload))},
	} {
		samples, err := takeTurns(ctx, b.longRounds(), way.ours, way.theirs)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			work: fmt.Sprintf("%d MiB %s", largeMiB, way.name), unit: "MiB/s",
			ours: samples[0].as(rate), peer: &peer{testcontainers, samples[1].as(rate)}, target: target{atLeast: 0.7},
		})
	}
	return rows, nil
}
