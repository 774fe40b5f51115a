// Package hint suggests a fix for an unknown name.
package hint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known name that was most likely meant, or "".
func Closest(name string, known []string) string {
	const longestTypo = 64
	if len(name) > longestTypo {
		return ""
	}
	best, limit := "", min(2, (len(name)+1)/2)+len(name)/12
	for _, k := range slices.Sorted(slices.Values(known)) {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d <= limit {
			best, limit = k, d-1
		}
	}
	return best
}

// Choose suggests the closest known name, or else lists them.
func Choose(name string, known []string) string {
	if best := Closest(name, known); best != "" {
		return fmt.Sprintf("did you mean %s?", best)
	}
	return "use one of: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
}
