// Package lint finds the parts of a scenario that probably do not mean what
// they appear to: in command lines, in a verb's arguments and in regular
// expressions. Its functions take text and know nothing of verbs or labs.
package lint

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Finding is something doubtful in a piece of text.
type Finding struct {
	// Offset is in bytes, from the start of the text that was checked.
	Offset       int
	Message, Fix string
}

// IsTypo reports whether name differs from known by one slip of the fingers,
// or by two in a long name. Case is ignored.
func IsTypo(name, known string) bool {
	const shortest, long, longest = 3, 10, 64
	if strings.EqualFold(name, known) {
		return name != known
	}
	if min(len(name), len(known)) < shortest || max(len(name), len(known)) > longest {
		return false
	}
	name, known = strings.ToLower(name), strings.ToLower(known)
	switch levenshtein.ComputeDistance(name, known) {
	case 1:
		return true
	case 2:
		swapped := slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(known))))
		// A short last word can become another word, as in model_name and model_home.
		stem := known[:strings.LastIndexByte(known, '_')+1]
		return swapped || len(known) >= long && (!strings.HasPrefix(name, stem) || len(known)-len(stem) > long/2)
	}
	return false
}
