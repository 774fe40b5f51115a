// Package keys turns the names of keys into what an xterm sends for them.
package keys

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twomachine/twomachine/internal/input/hint"
)

var plain = map[string]string{
	"enter": "\r", "return": "\r", "tab": "\t", "space": " ", "backspace": "\x7f", "esc": "\x1b", "escape": "\x1b",
}

// A sequence is sent as CSI, a number, any modifiers, and a final byte.
type sequence struct {
	number int
	final  byte
}

var sequences = map[string]sequence{
	"up": {1, 'A'}, "down": {1, 'B'}, "right": {1, 'C'}, "left": {1, 'D'}, "home": {1, 'H'}, "end": {1, 'F'},
	"insert": {2, '~'}, "delete": {3, '~'},
	"pageup": {5, '~'}, "page-up": {5, '~'}, "pgup": {5, '~'}, "pagedown": {6, '~'}, "page-down": {6, '~'}, "pgdown": {6, '~'},
	"f1": {1, 'P'}, "f2": {1, 'Q'}, "f3": {1, 'R'}, "f4": {1, 'S'}, "f5": {15, '~'}, "f6": {17, '~'},
	"f7": {18, '~'}, "f8": {19, '~'}, "f9": {20, '~'}, "f10": {21, '~'}, "f11": {23, '~'}, "f12": {24, '~'},
}

// The modifiers, as xterm adds them up.
const shift, alt, ctrl = 1, 2, 4

var modifierNames = map[string]int{"shift": shift, "alt": alt, "ctrl": ctrl}

// Encode returns the bytes that a key sends, and whether the name is known. The name is a character or a key's name,
// with any of the prefixes ctrl-, alt- and shift-. application is true in application cursor key mode.
func Encode(name string, application bool) (string, bool) {
	var modifiers int
	for {
		prefix, rest, _ := strings.Cut(name, "-")
		bit := modifierNames[strings.ToLower(prefix)]
		if bit == 0 || rest == "" {
			break
		}
		modifiers, name = modifiers|bit, rest
	}
	if s, found := sequences[strings.ToLower(name)]; found {
		return s.encode(modifiers, application), true
	}
	text, found := plain[strings.ToLower(name)]
	if !found {
		text = name
		if utf8.RuneCountInString(name) != 1 {
			return "", false
		}
	}
	return modify(text, modifiers)
}

func (s sequence) encode(modifiers int, application bool) string {
	switch {
	case modifiers != 0:
		return fmt.Sprintf("\x1b[%d;%d%c", s.number, modifiers+1, s.final)
	case s.final == '~':
		return fmt.Sprintf("\x1b[%d~", s.number)
	case application || s.final >= 'P':
		return "\x1bO" + string(s.final)
	}
	return "\x1b[" + string(s.final)
}

func modify(text string, modifiers int) (string, bool) {
	if modifiers&shift != 0 {
		// The result of shift with a digit or punctuation depends on the keyboard layout.
		text = strings.ToUpper(text)
		if text == "\t" {
			text = "\x1b[Z"
		} else if text > " " && text != "\x7f" && text == strings.ToLower(text) {
			return "", false
		}
	}
	if modifiers&ctrl != 0 {
		upper := strings.ToUpper(text)
		switch odd := map[string]string{"/": "\x1f", "?": "\x7f", "\x7f": "\b", " ": "\x00"}[text]; {
		case odd != "":
			text = odd
		case upper < " ": // ctrl does not change enter, tab or esc
		case len(upper) != 1 || upper < "@" || upper > "_":
			return "", false
		default:
			text = string(upper[0] & 0x1f)
		}
	}
	if modifiers&alt != 0 {
		text = "\x1b" + text
	}
	return text, true
}

// Suggest returns a suggested fix for a name that Encode does not know.
func Suggest(name string) string {
	if dashed := strings.ReplaceAll(name, "+", "-"); dashed != name {
		if _, known := Encode(dashed, false); known {
			return "did you mean " + dashed + "?"
		}
	}
	if meant := hint.Closest(name, slices.AppendSeq(slices.Collect(maps.Keys(plain)), maps.Keys(sequences))); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "use one character, or a name such as enter, tab, esc, up, pagedown or f1, " +
		"after ctrl-, alt- or shift- where a terminal has such a key"
}
