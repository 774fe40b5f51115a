// Package display makes text safe to print, and puts counts and durations into words.
package display

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible spells out what would move a cursor, restyle a terminal, reorder a
// line or be refused by XML, and bytes that are not UTF-8.
func Visible(text string) string {
	var b strings.Builder
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n', r == '\t':
			b.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == 0xfffe, r == 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// CI runners treat some log lines as commands. GitHub does so for lines that begin with ::NAME. GitHub, Azure and
// TeamCity do so for lines that contain ##[ or a similar marker.
var (
	leadingCommand = regexp.MustCompile(`(?m)^([\s\p{Z}]*):(:[A-Za-z][^\n]*::)`)
	hashCommand    = regexp.MustCompile(`##(vso|teamcity)?\[`)
)

// Plain makes text safe to print, on a terminal or in the log of a CI job.
func Plain(text string) string {
	text = leadingCommand.ReplaceAllString(Visible(text), `$1\x3a$2`)
	return hashCommand.ReplaceAllString(text, `#\x23$1[`)
}
