package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Pos is a place in a user's file. Line and Column count from 1, and are
// zero where they are not known.
type Pos struct {
	File         string
	Line, Column int
}

// String returns "file:line:column", without the parts that are not known.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Problem is something wrong in a user's file, and how to put it right.
type Problem struct {
	Pos     Pos
	Message string
	Fix     string
}

// String gives the position and message, and the fix on a line of its own.
func (p Problem) String() string {
	s := strings.ReplaceAll(p.Message, "\n", "\n    ")
	if p.Pos.File != "" {
		s = p.Pos.String() + ": " + s
	}
	if p.Fix != "" {
		s += "\n  fix: " + p.Fix
	}
	return s
}

// Problems is the error for bad input, everywhere in this module. Find it
// with [errors.As].
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the problems in file order, each once.
func (ps Problems) Sorted() Problems {
	sorted := slices.Clone(ps)
	slices.SortFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix))
	})
	return slices.Compact(sorted)
}

// Err returns the sorted problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps.Sorted()
}
