package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/unavailable"
)

// undoLimit bounds a call that must be made although the caller has given up.
const undoLimit = 15 * time.Second

// A Link is all that passes between two machines, on any network and in any
// protocol. Each fault applies to both directions, to no other pair, and is in
// force when its method returns. Stall, Drop and Refuse replace each other, and
// the rest combine.
//
// Where the daemon's kernel cannot apply a fault, the error matches
// [ErrUnavailable]. A Link is safe for concurrent use.
type Link struct {
	lab  *Lab
	ends [2]*keeper

	// mu is held for the length of a change.
	mu     sync.Mutex
	ready  bool
	kernel wire.KeeperInfo
	faults wire.Faults

	meters   sync.Mutex
	lastID   int
	triggers []*Trigger
}

// Link returns the link between two machines that share a network. The first
// call for a machine starts a small container beside it, which takes a moment;
// faults then apply at once.
func (l *Lab) Link(ctx context.Context, a, b string) (*Link, error) {
	if err := l.plan.CheckLink(a, b); err != nil {
		return nil, err
	}
	ends := [2]*keeper{l.Machine(a).namespaceOwner().keeper, l.Machine(b).namespaceOwner().keeper}
	if ends[0].name() > ends[1].name() {
		slices.Reverse(ends[:])
	}
	l.mu.Lock()
	if l.links[ends] == nil {
		l.links[ends] = &Link{lab: l, ends: ends}
	}
	link := l.links[ends]
	l.mu.Unlock()
	if err := link.open(ctx); err != nil {
		return nil, err
	}
	return link, nil
}

func (k *Link) open(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ready || k.lab.life.Err() != nil {
		return context.Cause(k.lab.life)
	}
	var infos [2]wire.KeeperInfo
	err := k.both(func(i int, end *keeper) (err error) {
		infos[i], err = k.lab.Machine(end.machine).openKeeper(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if k.kernel = infos[0]; k.kernel.NoFilter != "" {
		return lacks("any link fault", "nftables", "nf_tables", k.kernel.NoFilter)
	}
	err = k.both(func(i int, end *keeper) error {
		_, err := askFor(ctx, k.lab, end, wire.AddPeer, wire.Peer{Number: k.peer(i), Addrs: infos[1-i].Addrs})
		return err
	})
	k.ready = err == nil
	return err
}

// peer is the number by which end i knows the other.
func (k *Link) peer(i int) int { return k.ends[1-i].number }

func (k *Link) both(work func(int, *keeper) error) error {
	second := make(chan error)
	go func() { second <- work(1, k.ends[1]) }()
	first := work(0, k.ends[0])
	return cmp.Or(first, <-second)
}

// lacks returns nil if there is no reason why a feature is missing.
func lacks(fault, feature, modules, why string) error {
	if why == "" {
		return nil
	}
	return unavailable.Errorf("on the daemon's host, run: modprobe -a "+modules, "%s needs %s, which the daemon's kernel does not give a container: %s", fault, feature, why)
}

func (k *Link) needQueue(fault string) error {
	return lacks(fault, "a packet queue", "nfnetlink_queue nft_queue", k.kernel.NoQueue)
}

// set sends the altered faults to both ends, whether or not the caller waits.
func (k *Link) set(ctx context.Context, obstacle error, alter func(*wire.Faults)) error {
	if err := cmp.Or(obstacle, context.Cause(ctx)); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	alter(&k.faults)
	ctx, cancel := unstoppable(ctx)
	defer cancel()
	return k.both(func(i int, end *keeper) error {
		faults := k.faults
		faults.Peer = k.peer(i)
		_, err := askFor(ctx, k.lab, end, wire.SetFaults, faults)
		return err
	})
}

// unstoppable is for calls that would leave a link half changed if cut short.
func unstoppable(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.WithoutCancel(ctx), undoLimit, fmt.Errorf("the keeper of a link did not answer within %v", undoLimit))
}

// Stall holds every packet, and loses none. They go on when the stall ends.
func (k *Link) Stall(ctx context.Context) error {
	return k.set(ctx, k.needQueue("stall"), func(f *wire.Faults) { f.Block = wire.Stall })
}

// Drop loses every packet, silently.
func (k *Link) Drop(ctx context.Context) error {
	return k.set(ctx, nil, func(f *wire.Faults) { f.Block = wire.Drop })
}

// Refuse answers every packet as a closed port does. A live connection is reset
// when it is next written to.
func (k *Link) Refuse(ctx context.Context) error {
	return k.set(ctx, lacks("refuse", "rules that reject", "nft_reject_inet", k.kernel.NoReject), func(f *wire.Faults) { f.Block = wire.Refuse })
}

// Delay adds to each round trip, half each way. Zero removes the delay.
func (k *Link) Delay(ctx context.Context, roundTrip time.Duration) error {
	if roundTrip < 0 {
		return fmt.Errorf("a delay cannot be %v", roundTrip)
	}
	return k.set(ctx, k.needQueue("delay"), func(f *wire.Faults) { f.Delay = roundTrip / 2 })
}

// Loss loses a share of the packets in each direction, at random: from 0 to 100.
func (k *Link) Loss(ctx context.Context, percent float64) error {
	if valid := percent >= 0 && percent <= 100; !valid {
		return fmt.Errorf("a loss cannot be %v%%", percent)
	}
	return k.set(ctx, k.needQueue("loss"), func(f *wire.Faults) { f.Loss = percent / 100 })
}

// Rate limits each direction, IP headers included. Zero removes the limit.
func (k *Link) Rate(ctx context.Context, bitsPerSecond int64) error {
	if bitsPerSecond < 0 {
		return fmt.Errorf("a rate cannot be %d", bitsPerSecond)
	}
	return k.set(ctx, k.needQueue("rate"), func(f *wire.Faults) { f.Rate = bitsPerSecond })
}

// Heal clears every fault, and stops the triggers that have yet to fire.
func (k *Link) Heal(ctx context.Context) error {
	k.stopTriggers(ctx)
	return k.set(ctx, nil, func(f *wire.Faults) { *f = wire.Faults{} })
}

// Reset ends every TCP connection between the two, idle ones too, whatever
// other fault is in force. Both ends get ECONNRESET. New connections work.
func (k *Link) Reset(ctx context.Context) error {
	if err := cmp.Or(k.needQueue("reset"), context.Cause(ctx)); err != nil {
		return err
	}
	if why := k.kernel.NoRaw; why != "" {
		return unavailable.Errorf("let containers have the capability NET_RAW", "reset needs a raw socket: %s", why)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	ctx, cancel := unstoppable(ctx)
	defer cancel()
	// Packets wait meanwhile, or a quick redial from the first end to be reset
	// would be among the connections that the second ends.
	hold := k.newMeter()
	_, err := hold.set(ctx, [2]int64{})
	if err == nil {
		err = k.both(func(i int, end *keeper) error {
			_, err := askFor(ctx, k.lab, end, wire.ResetPeer, k.peer(i))
			return err
		})
	}
	return errors.Join(err, hold.remove(ctx))
}
