package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// thirtyMachines times a whole run on a large lab against one on a small lab.
func thirtyMachines(ctx context.Context, b *bench) ([]row, error) {
	large, err := b.labOf(ctx, 30)
	if err != nil {
		return nil, err
	}
	small, err := b.labOf(ctx, 3)
	if err != nil {
		return nil, err
	}
	if err := warm(ctx, small); err != nil {
		return nil, err
	}
	samples, err := takeTurns(ctx, b.longRounds(), large, small)
	if err != nil {
		return nil, err
	}
	return []row{{work: "30 machines in one lab", unit: "s", ours: samples[0], peer: &peer{"our own 3", samples[1]},
		target: target{atMost: 10}}}, nil
}

// labOf prepares a scenario on a surface, a model and enough engines to make up
// the size. Every engine runs a step, and the surface logs in to the last.
func (b *bench) labOf(ctx context.Context, size int) (trial, error) {
	var steps, services strings.Builder
	engines := size - 2
	for i := 1; i <= engines; i++ {
		fmt.Fprintf(&steps, "engine%d$ pwd\nstdout -exact $engine%[1]d_workspace\n", i)
		fmt.Fprintf(&services, "  engine%d: {x-twomachine: {role: engine}}\n", i)
	}
	text := fmt.Sprintf(`%ssurface$ ssh engine%d pwd
stdout -exact $engine%[2]d_home

-- compose.yaml --
networks:
  default: {internal: true}
services:
  surface: {}
  model: {}
%s`, &steps, engines, &services)
	name := filepath.Join(b.dir, fmt.Sprintf("machines-%d.txtar", size))
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		return nil, err
	}
	run, err := b.running(ctx, 1, name)
	return b.timed(run), err
}
