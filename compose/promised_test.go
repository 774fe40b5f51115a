package compose

import (
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/topology"
)

func TestPromisedKeys(t *testing.T) {
	var lines []string
	for _, key := range topSettings {
		lines = append(lines, "top-level-key "+key)
	}
	for _, key := range serviceSettings {
		lines = append(lines, "service-key "+key)
	}
	for _, role := range roles {
		lines = append(lines, "role "+string(role))
	}
	for _, trait := range append(topology.Traits(), topology.ServerTraits()...) {
		lines = append(lines, "trait "+string(trait))
	}
	labtest.Promised(t, "compose.txt", lines)
}
