package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The ways in which a byte of a word can be written.
const (
	bare         = 0
	singleQuoted = '\''
	doubleQuoted = '"'
	backslashed  = '\\'
)

// only returns a word as it was typed, with a space in place of each quote and
// of each byte that was not written in one of the given ways.
func only(typed string, ways ...byte) string {
	kept := []byte(strings.Repeat(" ", len(typed)))
	var quote byte
	for i := 0; i < len(typed); i++ {
		way := quote
		switch b := typed[i]; {
		case quote != bare && b == quote:
			quote = bare
			continue
		case quote == bare && (b == singleQuoted || b == doubleQuoted):
			quote = b
			continue
		case quote != singleQuoted && b == '\\' && i+1 < len(typed):
			i++
			if quote == bare {
				way = backslashed
			} else if typed[i] == '$' {
				continue
			}
		}
		if strings.IndexByte(string(ways), way) >= 0 {
			kept[i] = typed[i]
		}
	}
	return string(kept)
}

// Lookalikes finds the first character outside quotes that an editor or a web
// page has put in place of a quote, a dash or a space.
func Lookalikes(typed string) []Finding {
	plain := only(typed, bare)
	at := strings.IndexAny(plain, "“”‘’„\u00a0\u200b\ufeff")
	if at < 0 && strings.IndexAny(plain, "–—−") != 0 {
		return nil
	}
	at = max(at, 0)
	r, _ := utf8.DecodeRuneInString(plain[at:])
	return []Finding{{
		at, fmt.Sprintf("%q (%U) is taken as text, and not as a quote, a dash or a space", r, r),
		"type the plain character, or put this one in quotes if it is meant",
	}}
}

var alphanumeric = regexp.MustCompile(`[A-Za-z0-9]`)

// LostBackslashes finds the first backslash that is dropped to no purpose, as in an unquoted \d.
func LostBackslashes(typed string) []Finding {
	at := alphanumeric.FindStringIndex(only(typed, backslashed))
	if at == nil {
		return nil
	}
	letter := typed[at[0]:at[1]]
	return []Finding{{at[0] - 1, fmt.Sprintf(`outside quotes, \%s is read as %[1]s`, letter), "put the argument in single quotes"}}
}

var (
	bareWildcard = regexp.MustCompile(`[*?]|\[[^]]+\]|\{[^{}]*(,|\.\.)[^{}]*\}`)
	star         = regexp.MustCompile(`\*`)
)

// Wildcards finds the first part of a word that a shell would expand to file
// names. With evenQuoted, a * in quotes counts too.
func Wildcards(typed string, evenQuoted bool) []Finding {
	at := bareWildcard.FindStringIndex(only(typed, bare))
	if at == nil && evenQuoted {
		at = star.FindStringIndex(only(typed, singleQuoted, doubleQuoted))
	}
	if at == nil {
		return nil
	}
	return []Finding{{
		at[0], fmt.Sprintf("%.20s is no pattern here, and stands for itself", typed[at[0]:at[1]]),
		"for a pattern, use a command, as in: ! M$ ls *.tmp; for the character itself, put a backslash before it, outside quotes",
	}}
}

// QuotedReferences lists the $NAMEs that a word has within single quotes.
func QuotedReferences(typed string) (uses []Use) {
	if !strings.Contains(typed, "$") {
		return nil
	}
	quoted := only(typed, singleQuoted)
	for _, at := range Reference.FindAllStringSubmatchIndex(quoted, -1) {
		if at[0] == 0 || quoted[at[0]-1] != '\\' {
			uses = append(uses, Use{Name: quoted[at[2]:at[3]], Offset: at[0], Quoted: true})
		}
	}
	return uses
}

var operator = regexp.MustCompile(`^(\|\|?|&&?|\d?>>?(&\d|[\w/.]*)|<)$`)

// IsShellOperator reports whether a shell would take the word for a pipe, a list or a redirection.
func IsShellOperator(typed string) bool { return operator.MatchString(typed) }

// UnexpandedHome finds ~/ at the start of an argument that no shell expands, if the program is known to take it as it is.
func UnexpandedHome(program, typed string) []Finding {
	takesPaths := slices.Contains([]string{"test", "[", "ls", "cat", "stat", "cd", "rm", "cmp", "diff", "find"}, program)
	if !takesPaths || !strings.HasPrefix(strings.TrimLeft(typed, `"'`), "~/") {
		return nil
	}
	return []Finding{{0, "no shell expands this ~, so it does not stand for the home", "write $M_home, or ./~ for a folder called ~"}}
}
