package machines

import (
	"testing"

	"github.com/twomachine/twomachine/internal/lab/network"
	"github.com/twomachine/twomachine/topology"
)

// LimitKeepers stands in for a kernel that lacks a feature, for the length of a
// test that runs beside no other: the kernel refuses what takes another capability.
func LimitKeepers(t *testing.T, capabilities ...string) {
	old := network.KeeperCapabilities
	network.KeeperCapabilities = capabilities
	t.Cleanup(func() { network.KeeperCapabilities = old })
}

// WithoutQueue has a link act as on a kernel that has no packet queue.
func (k *Link) WithoutQueue() { k.link.Kernel.NoQueue = "no such file or directory" }

// TraitCheck returns the line that checks a trait, as if the machine had it.
func (m *Machine) TraitCheck(trait topology.Trait) string {
	return m.machine.Spec.CheckFor(trait).Line
}
