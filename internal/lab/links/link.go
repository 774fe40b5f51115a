// Package links applies faults to what passes between two machines. The keepers
// at the two ends of a link do the work, and this package keeps them in step.
package links

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/internal/unavailable"
)

// A Set holds the links of one lab. It is safe for concurrent use.
type Set struct {
	life context.Context

	mu    sync.Mutex // guards links
	links map[[2]*network.Keeper]*Link
}

// NewSet returns a set whose links work until life ends.
func NewSet(life context.Context) *Set {
	return &Set{life: life, links: map[[2]*network.Keeper]*Link{}}
}

// A Link is all that passes between two machines. The public type machines.Link documents its methods.
type Link struct {
	life context.Context
	ends [2]*network.Keeper

	// mu guards the next three fields, and is held for the whole of a change.
	mu     sync.Mutex
	ready  bool
	Kernel wire.KeeperInfo
	faults wire.Faults

	// meters guards the next two fields. It may be taken while mu is held.
	meters   sync.Mutex
	lastID   int
	triggers []*Trigger
}

// Open returns the link between the machines of two keepers, and starts those keepers if need be.
func (s *Set) Open(ctx context.Context, a, b *network.Keeper) (*Link, error) {
	ends := [2]*network.Keeper{a, b}
	if a.Number > b.Number {
		slices.Reverse(ends[:])
	}
	s.mu.Lock()
	if s.links[ends] == nil {
		s.links[ends] = &Link{life: s.life, ends: ends}
	}
	link := s.links[ends]
	s.mu.Unlock()
	return link, link.open(ctx)
}

func (k *Link) open(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ready || k.life.Err() != nil {
		return context.Cause(k.life)
	}
	var infos [2]wire.KeeperInfo
	err := k.both(func(i int, end *network.Keeper) (err error) {
		infos[i], err = end.Open(ctx)
		return err
	})
	if err != nil {
		return err
	}
	k.Kernel = infos[0]
	if k.Kernel.NoFilter != "" {
		return lacks("any link fault", "nftables", "nf_tables", k.Kernel.NoFilter)
	}
	err = k.both(func(i int, end *network.Keeper) error {
		_, err := network.Call(ctx, end, wire.AddPeer, wire.Peer{Number: k.peer(i), Addrs: infos[1-i].Addrs})
		return err
	})
	k.ready = err == nil
	return err
}

// peer is the number by which end i knows the other.
func (k *Link) peer(i int) int { return k.ends[1-i].Number }

func (k *Link) both(work func(int, *network.Keeper) error) error {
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
	return unavailable.Errorf("on the daemon's host, run: modprobe -a "+modules,
		"%s needs %s, which the daemon's kernel does not give a container: %s", fault, feature, why)
}

func (k *Link) needQueue(fault string) error {
	return lacks(fault, "a packet queue", "nfnetlink_queue nft_queue", k.Kernel.NoQueue)
}

// set sends the altered faults to both ends. Once it has begun, ctx does not stop it. If unsupported is not nil, it only returns that.
func (k *Link) set(ctx context.Context, unsupported error, alter func(*wire.Faults)) error {
	if err := cmp.Or(unsupported, context.Cause(ctx)); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	alter(&k.faults)
	ctx, cancel := network.Uninterrupted(ctx)
	defer cancel()
	return k.both(func(i int, end *network.Keeper) error {
		faults := k.faults
		faults.Peer = k.peer(i)
		_, err := network.Call(ctx, end, wire.SetFaults, faults)
		return err
	})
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
	unsupported := lacks("refuse", "rules that reject", "nft_reject_inet", k.Kernel.NoReject)
	return k.set(ctx, unsupported, func(f *wire.Faults) { f.Block = wire.Refuse })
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
	valid := percent >= 0 && percent <= 100 // which NaN is not
	if !valid {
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
	if why := k.Kernel.NoRaw; why != "" {
		return unavailable.Errorf("let containers have the capability NET_RAW", "reset needs a raw socket: %s", why)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	ctx, cancel := network.Uninterrupted(ctx)
	defer cancel()
	// Packets are held meanwhile. Otherwise the end that is reset first could
	// connect again at once, and the other end would reset that new connection too.
	hold := k.newMeter()
	_, err := hold.set(ctx, [2]int64{})
	if err == nil {
		err = k.both(func(i int, end *network.Keeper) error {
			_, err := network.Call(ctx, end, wire.ResetPeer, k.peer(i))
			return err
		})
	}
	return errors.Join(err, hold.remove(ctx))
}
