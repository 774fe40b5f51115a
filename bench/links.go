package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// A wiring is a lab whose engine serves the probe, and the link to that.
type wiring struct {
	surface *machines.Machine
	link    *machines.Link
}

func withLink(measure func(context.Context, *bench, wiring) ([]row, error)) func(context.Context, *bench) ([]row, error) {
	return func(ctx context.Context, b *bench) ([]row, error) {
		plan, err := compose.Load(ctx, compose.Options{})
		if err != nil {
			return nil, err
		}
		plan.Install(nil, []topology.GoPackage{{Path: "./internal/testutil/labtest/probe", Dir: ".."}})
		plan.Machine("engine").Command = topology.Command{Args: []string{"probe", "serve"},
			Health: &topology.HealthCheck{Test: []string{"CMD", "probe", "count"}}}
		return inLab(ctx, plan, func(lab *machines.Lab) ([]row, error) {
			link, err := lab.Link(ctx, "surface", "engine")
			if err != nil {
				return nil, err
			}
			return measure(ctx, b, wiring{lab.Machine("surface"), link})
		})
	}
}

// echo opens a connection to the engine, and returns once it has carried a byte.
func (w wiring) echo(ctx context.Context) (job *machines.Job, in io.WriteCloser, out io.Reader, err error) {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	if job, err = w.surface.Start(ctx, machines.Command{Args: []string{"probe", "pipe", "engine"}, Stdin: stdin, Stdout: stdout}); err != nil {
		return nil, nil, nil, err
	}
	go func() {
		<-job.Done()
		_, _ = stdin.Close(), stdout.Close()
	}()
	if _, err = in.Write([]byte{0}); err == nil {
		_, err = out.Read([]byte{0})
	}
	return job, in, out, err
}

func milliseconds(since time.Time) float64 { return time.Since(since).Seconds() * 1000 }

// applying times each fault from the call to its return, with a connection open.
func applying(ctx context.Context, b *bench, w wiring) ([]row, error) {
	faults := []func(context.Context) error{
		w.link.Stall, w.link.Drop, w.link.Refuse, w.link.Heal,
		func(ctx context.Context) error { return w.link.Delay(ctx, time.Second) }, w.link.Heal,
		func(ctx context.Context) error { return w.link.Loss(ctx, 5) }, w.link.Heal,
		func(ctx context.Context) error { return w.link.Rate(ctx, 1e6) }, w.link.Heal,
	}
	slowest := func(ctx context.Context) (most float64, _ error) {
		for _, apply := range faults {
			began := time.Now()
			if err := apply(ctx); err != nil {
				return 0, err
			}
			most = max(most, milliseconds(began))
		}
		return most, nil
	}
	reset := func(ctx context.Context) (float64, error) {
		job, _, _, err := w.echo(ctx)
		if err != nil {
			return 0, err
		}
		began := time.Now()
		if err := w.link.Reset(ctx); err != nil {
			return 0, err
		}
		if status, err := job.Wait(); status == 0 {
			return 0, errors.Join(err, errors.New("the connection was not reset"))
		}
		return milliseconds(began), nil
	}
	samples, err := interleave(ctx, b.rounds, reset, slowest)
	if err != nil {
		return nil, err
	}
	return []row{
		{work: "`reset`, until the program has exited", unit: "ms", ours: samples[0], target: target{atMost: 20}},
		{work: "The slowest of the other faults", unit: "ms", ours: samples[1], target: target{atMost: 20}},
	}, nil
}

// shaping compares delays and rates with what was asked.
func shaping(ctx context.Context, b *bench, w wiring) ([]row, error) {
	var rows []row
	var trials []trial
	add := func(work, unit string, asked float64, apply func(context.Context) error, line string, scale float64) {
		rows = append(rows, row{work: work, unit: unit, target: target{asked * 9 / 10, asked * 11 / 10}})
		trials = append(trials, func(ctx context.Context) (float64, error) {
			if err := apply(ctx); err != nil {
				return 0, err
			}
			res, err := w.surface.Run(ctx, line)
			figure, badOutput := strconv.ParseFloat(strings.TrimSpace(res.Stdout+res.Stderr), 64)
			return figure / scale, errors.Join(err, badOutput, w.link.Heal(ctx))
		})
	}
	for _, ms := range []int{10, 50} {
		delay := func(ctx context.Context) error { return w.link.Delay(ctx, time.Duration(ms)*time.Millisecond) }
		add(fmt.Sprintf("A round trip under `delay %dms`", ms), "ms", float64(ms), delay, "probe rtt engine 15", 1e3)
	}
	for _, mbit := range []int64{1, 10, 100} {
		rate := func(ctx context.Context) error { return w.link.Rate(ctx, mbit*1e6) }
		twoSeconds := mbit * 1e6 / 4
		add(fmt.Sprintf("A TCP stream under `rate %dmbit`", mbit), "Mbit/s", float64(mbit), rate, fmt.Sprint("probe rate engine ", twoSeconds),
			1e6)
	}
	samples, err := interleave(ctx, min(b.rounds, 5), trials...)
	for i := range samples {
		rows[i].ours = samples[i]
	}
	return rows, err
}

// catchingUp writes to an echo all through a long stall, and times from the
// heal until every byte is back.
func catchingUp(ctx context.Context, b *bench, w wiring) ([]row, error) {
	const pieces, size, interval = 1000, 1 << 10, 20 * time.Millisecond
	samples, err := interleave(ctx, b.longRounds(), func(ctx context.Context) (float64, error) {
		_, in, out, err := w.echo(ctx)
		if err = errors.Join(err, w.link.Stall(ctx)); err != nil {
			return 0, err
		}
		defer in.Close()
		sent, got := make([]byte, pieces*size), make([]byte, pieces*size)
		_, _ = rand.Read(sent) // it never fails
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for piece := range slices.Chunk(sent, size) {
			<-tick.C
			if _, err := in.Write(piece); err != nil {
				return 0, err
			}
		}
		began := time.Now()
		if err := w.link.Heal(ctx); err != nil {
			return 0, err
		}
		if _, err := io.ReadFull(out, got); err != nil || !bytes.Equal(got, sent) {
			return 0, errors.Join(err, errors.New("the stream came back changed"))
		}
		return milliseconds(began), nil
	})
	if err != nil {
		return nil, err
	}
	return []row{{work: "Catching up after a `stall` of 20 s", unit: "ms", ours: samples[0], target: target{atMost: 100}}}, nil
}
