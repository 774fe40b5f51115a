package main

import (
	"context"
	"time"

	"github.com/twomachine/twomachine/bench/peer/peerlab"
)

// stepping times a command that does nothing. Only ours goes through a shell.
func stepping(ctx context.Context, b *bench, p pair) ([]row, error) {
	samples, err := interleave(ctx, b.rounds,
		medianOf(200, func(ctx context.Context) (string, error) { return p.ourShell(ctx, "true") }),
		medianOf(15, func(ctx context.Context) (string, error) {
			return peerlab.Output(ctx, p.theirs, "surface-user", "true")
		}))
	if err != nil {
		return nil, err
	}
	against := &peer{testcontainers, samples[1]}
	return []row{{work: "One step", unit: "ms", ours: samples[0], peer: against, target: target{atMost: 1.0 / 15}}}, nil
}

// medianOf returns a trial that gives the median milliseconds of n steps.
func medianOf(n int, step func(context.Context) (string, error)) trial {
	return func(ctx context.Context) (float64, error) {
		var took sample
		for range n {
			began := time.Now()
			if _, err := step(ctx); err != nil {
				return 0, err
			}
			took = append(took, milliseconds(began))
		}
		return took.median(), nil
	}
}
