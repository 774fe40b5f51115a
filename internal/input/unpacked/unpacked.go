// Package unpacked lets a scenario tell package compose where its inline files
// were written, without making that part of the public API.
package unpacked

import (
	"context"

	"github.com/twomachine/twomachine/topology"
)

// An Origin describes the file that others were unpacked from. The zero value is
// for files that are where their author wrote them.
type Origin struct {
	// GoDir, if set, is where relative Go packages resolve from, instead of the
	// folder of the file that names them.
	GoDir string
	// Locate, if set, maps every position in problems, warnings and the topology.
	// It is given an absolute file name.
	Locate func(topology.Pos) topology.Pos
}

type key struct{}

// With has the files that are loaded under the result count as unpacked from o.
func With(ctx context.Context, o Origin) context.Context { return context.WithValue(ctx, key{}, o) }

// From returns what With was given, if it was called.
func From(ctx context.Context) Origin {
	o, _ := ctx.Value(key{}).(Origin)
	return o
}
