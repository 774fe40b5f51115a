package machines

import "context"

// Freeze stops every process, unknown to any of them. Its kernel goes on, so
// connections stay open and new ones are accepted, but nothing answers. Until
// [Machine.Thaw], other calls on the machine fail.
//
// If ctx has ended, Freeze changes nothing. Once it has begun it runs to its end,
// so that the machine is never left half frozen. Thaw and Crash do the same.
func (m *Machine) Freeze(ctx context.Context) error { return m.machine.Freeze(ctx) }

// Thaw lets a frozen machine go on from where it was.
func (m *Machine) Thaw(ctx context.Context) error { return m.machine.Thaw(ctx) }

// Crash ends every process and connection at once, with no warning to any. Its
// jobs end with status 137, and new connections to it are refused. Until
// [Machine.Boot], other calls on the machine fail.
func (m *Machine) Crash(ctx context.Context) error { return m.machine.Crash(ctx) }

// Boot brings a crashed machine back with the same disk, address and host key.
// What was in memory is gone, tmpfs mounts such as /tmp included. It returns
// when the machine's own command has started again and is healthy.
//
// If ctx has ended, Boot changes nothing. Otherwise the machine comes up and its
// command starts; ctx cuts short only its post_start hooks and the wait for health.
func (m *Machine) Boot(ctx context.Context) error { return m.machine.Boot(ctx) }
