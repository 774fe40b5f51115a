// Package twomachine tests programs that work over SSH on machines whose
// paths differ. It exports nothing; its parts are:
//
//   - [github.com/twomachine/twomachine/scenarios/scenariotest] runs scenario
//     files, or gives a lab to drive by hand, under go test. Start there.
//   - [github.com/twomachine/twomachine/scenarios] loads and runs scenario files.
//   - [github.com/twomachine/twomachine/machines] starts labs and acts on them.
//   - [github.com/twomachine/twomachine/compose] reads Compose files into a
//     [github.com/twomachine/twomachine/topology].
//   - [github.com/twomachine/twomachine/stub] is the scripted model.
package twomachine

import (
	"embed"

	"github.com/twomachine/twomachine/internal/host/agentsource"
)

// Only a package at the module's root can embed all that the agent is built from.
//
//go:embed go.mod go.sum stub/*.go internal/agent internal/filetree internal/text/leak internal/text/tail
var source embed.FS

func init() { agentsource.FS = source }
