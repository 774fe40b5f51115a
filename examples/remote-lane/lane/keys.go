package main

import (
	"bufio"
	"unicode"
)

// A key is a character or, below zero, one of the keys named here.
type key rune

const (
	keyUnknown key = -1 - iota
	keyEnter
	keyBackspace
	keyDelete
	keyLeft
	keyRight
	keyHome
	keyEnd
	keyPageUp
	keyPageDown
	keyClear
	keyInterrupt
	keyEndOfInput
)

var controlKeys = map[rune]key{
	'\r': keyEnter, '\n': keyEnter, '\t': ' ', '\b': keyBackspace, 0x7f: keyBackspace,
	'A' - '@': keyHome, 'E' - '@': keyEnd, 'U' - '@': keyClear, 'C' - '@': keyInterrupt, 'D' - '@': keyEndOfInput,
}

// sequenceKeys are by what follows "ESC [" or "ESC O".
var sequenceKeys = map[string]key{
	"D": keyLeft, "C": keyRight, "H": keyHome, "1~": keyHome, "F": keyEnd, "4~": keyEnd,
	"3~": keyDelete, "5~": keyPageUp, "6~": keyPageDown,
}

// readKey reads one key from a terminal. The escape key has no use here, so it
// is dropped, which needs no timer to tell it from the start of a sequence.
func readKey(in *bufio.Reader) (key, error) {
	for escaped := false; ; escaped = true {
		r, _, err := in.ReadRune()
		switch k, named := controlKeys[r]; {
		case err != nil:
			return keyUnknown, err
		case r == 0x1b:
		case escaped && (r == '[' || r == 'O'):
			return readSequence(in)
		case named:
			return k, nil
		case unicode.IsControl(r):
			return keyUnknown, nil
		default:
			return key(r), nil
		}
	}
}

func readSequence(in *bufio.Reader) (key, error) {
	var sequence []byte
	for {
		b, err := in.ReadByte()
		if err != nil {
			return keyUnknown, err
		}
		if b < ' ' || b > '~' { // it was no sequence, and this is a key of its own
			return keyUnknown, in.UnreadByte()
		}
		sequence = append(sequence, b)
		if b >= '@' {
			if k, known := sequenceKeys[string(sequence)]; known {
				return k, nil
			}
			return keyUnknown, nil
		}
	}
}
