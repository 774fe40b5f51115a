package machines

import "context"

// Move gives the machine a new address on each of its networks, as when a laptop
// joins another Wi-Fi network. Its names, [Machine.Addr] and the faults on its
// links follow. Its TCP connections go silent, and neither end is told. Its
// published ports may change, so call [Machine.Published] again.
//
// A frozen or crashed machine can move too. Machines that share a network
// namespace move together. A machine on an external network, or on none, cannot
// move. If ctx has ended, Move changes nothing; once it has begun it runs to its end.
func (m *Machine) Move(ctx context.Context) error { return m.lab.lab.Move(ctx, m.Name()) }
