// Package shell quotes words for sh.
package shell

import (
	"regexp"
	"strings"
)

var (
	plain = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+$`)
	name  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Quote returns s as one word, whatever it holds.
func Quote(s string) string {
	if plain.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join returns the words as a command line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = Quote(w)
	}
	return strings.Join(quoted, " ")
}

// IsName reports whether s can name a variable.
func IsName(s string) bool { return name.MatchString(s) }
