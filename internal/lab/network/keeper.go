package network

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/internal/text/tail"
)

// KeeperCapabilities are all that a keeper has. It has none of the user's files, and
// runs nothing but the agent. Only tests change them, to stand in for a kernel that lacks a feature.
var KeeperCapabilities = []string{"NET_ADMIN", "NET_RAW"}

// keeperTimeout bounds a call that must be made although its caller has given up.
const keeperTimeout = 15 * time.Second

// Uninterrupted returns the context for calls that would leave a link half changed if they were cut short.
func Uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	cause := fmt.Errorf("the keeper of a link did not answer within %v", keeperTimeout)
	return context.WithTimeoutCause(context.WithoutCancel(ctx), keeperTimeout, cause)
}

// A keeper is a container that shares a machine's network namespace and applies
// faults there, so that the machine needs no capability of its own.
//
// Most machines get theirs when one of their links is first asked for. If the
// namespace must outlive the machine's container, the keeper owns it and starts first.
type keeper struct {
	set     *Set
	machine string
	log     tail.Buffer

	mu   sync.Mutex // guards conn and info
	conn ssh.Conn
	info *wire.KeeperInfo
}

// start returns once the keeper answers. It may be called again.
func (k *keeper) start(ctx context.Context, containers *container.Group, m *spec.Machine) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn != nil {
		return nil
	}
	conn, err := k.dial(ctx, containers, m)
	if err != nil {
		// This frees the name for another try. If it fails too, the container goes with the set.
		_ = k.set.client.Remove(context.WithoutCancel(ctx), docker.Object{Kind: docker.KindContainer, Name: m.Keeper.Name})
		if m.InKeeper {
			return container.DidNotStart(m.Plan, err)
		}
		return fmt.Errorf("starting the keeper of the links of %s: %w%s", k.machine, err, container.LastLines(k.log.String()))
	}
	k.conn = conn
	go func() {
		_ = conn.Wait() // the log says more
		k.set.fail(fmt.Errorf("the keeper of the links of %s died%s", k.machine, container.LastLines(k.log.String())))
	}()
	return nil
}

func (k *keeper) hasStarted() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.conn != nil
}

func (k *keeper) dial(ctx context.Context, containers *container.Group, m *spec.Machine) (ssh.Conn, error) {
	if err := containers.CreateSidecar(ctx, m.Keeper, KeeperCapabilities...); err != nil {
		return nil, err
	}
	stream, err := k.set.client.Attach(ctx, m.Keeper.Name, true, &k.log)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(k.set.life, func() { _ = stream.Close() })
	if err := k.set.client.StartContainer(ctx, m.Keeper.Name); err != nil {
		return nil, err
	}
	return container.Handshake(ctx, k.machine, stream)
}

// open readies a keeper that has started for faults, and returns what it has found the kernel to allow.
func (k *keeper) open(ctx context.Context) (wire.KeeperInfo, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn == nil {
		return wire.KeeperInfo{}, fmt.Errorf("%s has no keeper", k.machine)
	}
	if k.info == nil {
		// A keeper can be opened only once, so its answer must not be lost to a cancellation.
		ctx, cancel := Uninterrupted(ctx)
		defer cancel()
		info, err := call(ctx, k, wire.OpenKeeper, false)
		if err != nil {
			return info, err
		}
		k.info = &info
	}
	return *k.info, nil
}

func call[Request, Reply any](ctx context.Context, k *keeper, method wire.Method[Request, Reply], req Request) (Reply, error) {
	reply, err := method.Call(ctx, k.conn, req)
	return reply, container.Explain(ctx, k.set.health, k.machine, err)
}
