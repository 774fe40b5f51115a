// Package yamlsize refuses YAML that may hold too many values, before it is
// parsed: the parser takes hundreds of bytes for each, however short it is.
package yamlsize

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

const maxMarks = 250_000

// A Tally counts the marks that can begin a value, over any number of files. It
// counts those in strings and comments too, since only the parser can tell them
// apart. The zero value has counted none.
type Tally struct{ marks int }

// Add counts a file's marks. Its error is at the first one beyond the limit.
func (t *Tally) Add(text []byte) *textfile.Error {
	for i := range text {
		if !isMark(text[i:]) {
			continue
		}
		if t.marks++; t.marks > maxMarks {
			lineStart := bytes.LastIndexByte(text[:i], '\n') + 1
			return &textfile.Error{
				Line: 1 + bytes.Count(text[:i], []byte("\n")), Column: 1 + utf8.RuneCount(text[lineStart:i]),
				Message: fmt.Sprintf("the YAML passes its limit of %d commas, keys and list items here, counting those within text", maxMarks),
				Fix:     "move bulky data to a file of its own",
			}
		}
	}
	return nil
}

// isMark reports whether text begins with a mark.
func isMark(text []byte) bool {
	switch text[0] {
	case ',', '[', '{':
		return true
	case '-', ':', '?':
		// Some of YAML's line breaks are beyond ASCII.
		return len(text) == 1 || text[1] <= ' ' || text[1] >= utf8.RuneSelf
	}
	return false
}
