package screen

import "unicode/utf8"

// A kind is a kind of token.
type kind int

const (
	textToken kind = iota
	controlToken
	escapeToken
	csiToken
	// stringToken is a title, a link, an image or the like.
	stringToken
)

const (
	esc, bel, cancel, substitute, del = 0x1b, 0x07, 0x18, 0x1a, 0x7f
	// maxSequence is longer than any sequence that this package handles.
	maxSequence = 256
)

// A scanner splits a stream into tokens. Unlike the emulator's parser, it treats the whole stream as UTF-8, so a byte
// inside a character cannot end a title.
type scanner struct {
	kind    kind
	pending []byte
}

func (sc *scanner) scan(data []byte, take func(kind, string)) {
	emit := func() {
		if len(sc.pending) > 0 && (sc.kind == textToken || len(sc.pending) < maxSequence) {
			take(sc.kind, string(sc.pending))
		}
		sc.kind, sc.pending = textToken, sc.pending[:0]
	}
	for _, b := range data {
		switch {
		case b == esc || b == cancel || b == substitute || b == bel && sc.kind == stringToken:
			if sc.kind != textToken && sc.kind != stringToken {
				sc.pending = sc.pending[:0] // it was cut short
			}
			emit()
			if b == esc {
				sc.kind, sc.pending = escapeToken, append(sc.pending, b)
			}
		case (b < ' ' || b == del) && sc.kind != stringToken:
			if sc.kind == textToken {
				emit()
			}
			take(controlToken, string(rune(b)))
		case b >= utf8.RuneSelf && (sc.kind == escapeToken || sc.kind == csiToken):
			// No sequence has such a byte, and the emulator would wait for the rest
			// of its character.
			sc.kind, sc.pending = textToken, append(sc.pending[:0], b)
		case sc.add(b):
			emit()
		}
	}
	if sc.kind == textToken {
		whole := len(sc.pending) - unfinished(sc.pending)
		rest := string(sc.pending[whole:])
		sc.pending = sc.pending[:whole]
		emit()
		sc.pending = append(sc.pending, rest...)
	}
}

// add appends a byte that is not a control character, and reports whether the byte ends the token.
func (sc *scanner) add(b byte) bool {
	if sc.kind == textToken || len(sc.pending) < maxSequence {
		sc.pending = append(sc.pending, b)
	}
	switch opening := sc.kind == escapeToken && len(sc.pending) == 2; {
	case opening && b == '[':
		sc.kind = csiToken
	case opening && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		sc.kind = stringToken
	case sc.kind == escapeToken:
		return b >= '0'
	case sc.kind == csiToken:
		return b >= '@'
	}
	return false
}

// unfinished returns the length of an incomplete UTF-8 character at the end of text.
func unfinished(text []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(text); n++ {
		if tail := text[len(text)-n:]; utf8.RuneStart(tail[0]) {
			if utf8.FullRune(tail) {
				break
			}
			return n
		}
	}
	return 0
}
