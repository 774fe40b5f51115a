package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// watchedWork lists lines with what each must print, and the most that watching
// may multiply its time by: on an ordinary machine, and on one with pid1.
var watchedWork = []struct {
	name, line, prints string
	most               [2]float64
}{
	{"`find -size` over 20,000 files", "find /tmp/tree -type f -size -1 | wc -l", "20000", [2]float64{16, 25}},
	{"A shell loop of 500 execs", "i=0; while [ $i -lt 500 ] && /bin/true; do i=$((i+1)); done; echo $i", "500", [2]float64{2, 4}},
	{"20,000 reads and writes", "dd if=/dev/zero bs=1 count=10000 2>/dev/null | wc -c", "10000", [2]float64{2, 40}},
	{"A step that does nothing", "echo done", "done", [2]float64{6, 10}},
}

// watching compares machines whose paths are watched with one whose are not.
func watching(ctx context.Context, b *bench) (rows []row, err error) {
	daemon, err := machines.Connect(ctx, machines.Options{})
	if err != nil {
		return nil, err
	}
	defer daemon.Close()
	var sides []*machines.Machine
	for _, side := range []struct{ watch, pid1 bool }{{false, false}, {true, false}, {true, true}} {
		lab, startErr := startForWatching(ctx, daemon, side.watch, side.pid1)
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, lab.Close()) }()
		if err := plantTree(ctx, lab, side.watch); err != nil {
			return nil, err
		}
		sides = append(sides, lab.Machine("surface"))
	}
	for _, work := range watchedWork {
		var trials []trial
		for _, m := range sides {
			trials = append(trials, timeLine(m, work.line, work.prints))
		}
		samples, err := interleave(ctx, b.rounds, trials...)
		if err != nil {
			return nil, err
		}
		for i, how := range []string{", watched", ", watched with `pid1`"} {
			rows = append(rows, row{work: work.name + how, unit: "ms", ours: samples[i+1], peer: &peer{"unwatched", samples[0]},
				target: target{atMost: work.most[i]}})
		}
	}
	return rows, nil
}

func startForWatching(ctx context.Context, daemon *machines.Daemon, watch, pid1 bool) (*machines.Lab, error) {
	plan, err := compose.Load(ctx, compose.Options{WatchPaths: watch})
	if err != nil {
		return nil, err
	}
	if pid1 {
		plan.Machine("surface").Command = topology.Command{Args: []string{"sleep", "infinity"}, PID1: true}
	}
	return daemon.Start(ctx, plan)
}

// plantTree makes the files, and checks that a lab which should watch does.
func plantTree(ctx context.Context, lab *machines.Lab, watch bool) error {
	line := "! test -e " + lab.Machine("engine").Home() + " && mkdir /tmp/tree && cd /tmp/tree && for i in $(seq 20000); do : >$i; " +
		"done && echo done"
	if _, err := timeLine(lab.Machine("surface"), line, "done")(ctx); err != nil || !watch {
		return err
	}
	if lookups, err := lab.Lookups(ctx); len(lookups) != 1 {
		return errors.Join(err, fmt.Errorf("the watch saw %d lookups, not 1", len(lookups)))
	}
	return nil
}

func timeLine(m *machines.Machine, line, want string) trial {
	return func(ctx context.Context) (float64, error) {
		began := time.Now()
		res, err := m.Run(ctx, line)
		if err == nil && strings.TrimSpace(res.Stdout) != want {
			err = fmt.Errorf("%s printed %q, not %q", line, res.Stdout+res.Stderr, want)
		}
		return milliseconds(began), err
	}
}
