package main

import (
	"slices"
	"strings"
)

const prompt = "> "

// An editor is the input line. The zero value is empty.
type editor struct {
	text   []rune
	cursor int // an index into text
}

// press ignores a key that does not edit.
func (e *editor) press(k key) {
	switch {
	case k >= 0:
		e.text = slices.Insert(e.text, e.cursor, rune(k))
		e.cursor++
	case k == keyBackspace && e.cursor > 0:
		e.cursor--
		e.text = slices.Delete(e.text, e.cursor, e.cursor+1)
	case k == keyDelete && e.cursor < len(e.text):
		e.text = slices.Delete(e.text, e.cursor, e.cursor+1)
	case k == keyLeft:
		e.cursor = max(e.cursor-1, 0)
	case k == keyRight:
		e.cursor = min(e.cursor+1, len(e.text))
	case k == keyHome:
		e.cursor = 0
	case k == keyEnd:
		e.cursor = len(e.text)
	case k == keyClear:
		*e = editor{}
	}
}

// take empties the line, and returns its text with the surrounding spaces trimmed.
func (e *editor) take() string {
	line := strings.TrimSpace(string(e.text))
	*e = editor{}
	return line
}

// row returns the prompt with the part of the line that is around the cursor,
// and the cursor's column.
func (e *editor) row(columns int) (row string, cursor int) {
	first, cursor := e.cursor, len(prompt)
	for ; first > 0; first-- {
		further := cursor + width(printableLine(string(e.text[first-1])))
		if further >= columns {
			break
		}
		cursor = further
	}
	last := min(len(e.text), e.cursor+columns)
	return clip(prompt+printableLine(string(e.text[first:last])), columns), min(cursor, columns-1)
}
