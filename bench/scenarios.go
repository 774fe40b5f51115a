package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

const (
	scenarioFile = "one-scenario.txtar"
	// suiteSize is how many copies of that make a suite.
	suiteSize = 20
)

// oneScenario times a whole run of one scenario, with no lab standing, against
// the same job written for other tools.
func oneScenario(ctx context.Context, b *bench) ([]row, error) {
	ours, theirs, err := b.singleJobs(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := b.shellPeers(ctx)
	if err != nil {
		return nil, err
	}
	trials := []trial{ours, theirs}
	for _, tool := range tools {
		trials = append(trials, b.timed(tool.process))
	}
	samples, err := interleave(ctx, b.rounds, trials...)
	if err != nil {
		return nil, err
	}
	const work = "One scenario, whole process"
	rows := []row{{work: work, unit: "s", ours: samples[0], peer: &peer{testcontainers, samples[1]}, target: target{atMost: 0.9}}}
	for i, tool := range tools {
		rows = append(rows, row{work: work, unit: "s", ours: samples[0], peer: &peer{tool.name, samples[2+i]}})
	}
	return rows, nil
}

// singleJobs prepares our run of one scenario, and the same for testcontainers-go.
func (b *bench) singleJobs(ctx context.Context) (ours, theirs trial, err error) {
	run, err := b.running(ctx, 1, scenarioFile)
	if err != nil {
		return nil, nil, err
	}
	theirs, err = b.peerJob(ctx)
	return b.timed(run), theirs, err
}

// twentyScenarios times one run of a suite against the peer's job as many times.
func twentyScenarios(ctx context.Context, b *bench) ([]row, error) {
	one, theirs, err := b.singleJobs(ctx)
	if err != nil {
		return nil, err
	}
	ours, err := b.suite(ctx, suiteSize, "")
	if err != nil {
		return nil, err
	}
	if err := warm(ctx, one, theirs); err != nil {
		return nil, err
	}
	samples, err := takeTurns(ctx, b.longRounds(), ours, theirs.times(suiteSize))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("%d scenarios, whole process", suiteSize)
	return []row{{work: work, unit: "s", ours: samples[0], peer: &peer{testcontainers, samples[1]}, target: target{atMost: 1.0 / 8}}}, nil
}

// parallelism times the suite at several values of --parallel.
func parallelism(ctx context.Context, b *bench) ([]row, error) {
	widths := []int{1, 2, 4}
	var trials []trial
	for _, width := range widths {
		t, err := b.suite(ctx, suiteSize, "", "--parallel", strconv.Itoa(width))
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	if err := warm(ctx, trials[0]); err != nil {
		return nil, err
	}
	samples, err := takeTurns(ctx, b.longRounds(), trials...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i := 1; i < len(widths); i++ {
		work := fmt.Sprintf("%d scenarios, `--parallel %d`", suiteSize, widths[i])
		rows = append(rows, row{work: work, unit: "s", ours: samples[i], peer: &peer{"`--parallel 1`", samples[0]}})
	}
	return rows, nil
}

// suite prepares one run, with these flags, of a folder of copies of the scenario.
// compose, unless it is empty, is their Compose file.
func (b *bench) suite(ctx context.Context, size int, compose string, flags ...string) (trial, error) {
	text, err := os.ReadFile(scenarioFile)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.dir, "suite")
	if err != nil {
		return nil, err
	}
	if compose != "" {
		text = append(text, "-- compose.yaml --\n"+compose...)
	}
	for i := range size {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%02d.txtar", i)), text, 0o644); err != nil {
			return nil, err
		}
	}
	run, err := b.running(ctx, size, append(flags, dir)...)
	return b.timed(run), err
}

// remoteLane times the example's whole suite against the peer's single job.
func remoteLane(ctx context.Context, b *bench) ([]row, error) {
	ours, err := b.running(ctx, 5, "../examples/remote-lane")
	if err != nil {
		return nil, err
	}
	theirs, err := b.peerJob(ctx)
	if err != nil {
		return nil, err
	}
	samples, err := interleave(ctx, b.rounds, b.timed(ours), theirs)
	if err != nil {
		return nil, err
	}
	return []row{{
		work: "The five remote-lane scenarios", unit: "s",
		ours: samples[0], peer: &peer{testcontainers + ", one job", samples[1]}, target: target{atMost: 2.5},
	}}, nil
}
