package links

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/network"
)

// A Direction is one way along a link, or both ways. The public types machines.Link and machines.Direction document its methods.
type Direction struct {
	link *Link
	// receivers are the ends at which its packets arrive.
	receivers []int
	// err, if set, is the result of every call.
	err error
}

// BothWays returns the two directions together.
func (k *Link) BothWays() Direction { return Direction{link: k, receivers: []int{0, 1}} }

// From returns the direction of the packets that a machine sends. If the machine is at neither end, every call fails.
func (k *Link) From(machine string) Direction {
	for i, end := range k.ends {
		if end.Serves(machine) {
			return Direction{link: k, receivers: []int{1 - i}}
		}
	}
	err := fmt.Errorf("%q is at neither end of the link between %s and %s", machine, k.ends[0].Name(), k.ends[1].Name())
	return Direction{link: k, err: err}
}

// set sends the altered faults to both ends. Once it has begun, ctx does not stop it. If unsupported is not nil, it only returns that.
func (d Direction) set(ctx context.Context, unsupported error, alter func(*wire.Faults)) error {
	if err := cmp.Or(d.err, unsupported, context.Cause(ctx)); err != nil {
		return err
	}
	k := d.link
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, i := range d.receivers {
		alter(&k.faults[i])
	}
	ctx, cancel := network.Uninterrupted(ctx)
	defer cancel()
	return k.both(func(i int, end *network.Keeper) error {
		faults := k.faults[i]
		faults.Peer = k.peer(i)
		_, err := network.Call(ctx, end, wire.SetFaults, faults)
		return err
	})
}

// Stall holds every packet, and loses none. They go on when the stall ends.
func (d Direction) Stall(ctx context.Context) error {
	return d.set(ctx, d.link.needQueue("stall"), func(f *wire.Faults) { f.Block = wire.Stall })
}

// Drop loses every packet, silently.
func (d Direction) Drop(ctx context.Context) error {
	return d.set(ctx, nil, func(f *wire.Faults) { f.Block = wire.Drop })
}

// Delay adds to each round trip. If both ways are delayed, each gets half. Zero removes the delay.
func (d Direction) Delay(ctx context.Context, roundTrip time.Duration) error {
	if roundTrip < 0 {
		return fmt.Errorf("a delay cannot be %v", roundTrip)
	}
	return d.set(ctx, d.link.needQueue("delay"), func(f *wire.Faults) { f.Delay = roundTrip / time.Duration(len(d.receivers)) })
}

// Loss loses a share of the packets, at random: from 0 to 100.
func (d Direction) Loss(ctx context.Context, percent float64) error {
	valid := percent >= 0 && percent <= 100 // which NaN is not
	if !valid {
		return fmt.Errorf("a loss cannot be %v%%", percent)
	}
	return d.set(ctx, d.link.needQueue("loss"), func(f *wire.Faults) { f.Loss = percent / 100 })
}

// Rate limits the speed, IP headers included. Zero removes the limit.
func (d Direction) Rate(ctx context.Context, bitsPerSecond int64) error {
	if bitsPerSecond < 0 {
		return fmt.Errorf("a rate cannot be %d", bitsPerSecond)
	}
	return d.set(ctx, d.link.needQueue("rate"), func(f *wire.Faults) { f.Rate = bitsPerSecond })
}
