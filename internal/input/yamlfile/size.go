package yamlfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

// maxMarks is checked before parsing, because the parser allocates hundreds of bytes for each value, however short.
const maxMarks = 250_000

// A Tally counts marks, the characters that can begin a value, over any number of files. It also counts marks in
// strings and comments, since only the parser can tell those apart. The zero value is ready to use.
type Tally struct{ marks int }

// Add counts a file's marks. The error points at the first mark beyond the limit.
func (t *Tally) Add(text []byte) *textfile.Error {
	for i := range text {
		if !isMark(text[i:]) {
			continue
		}
		t.marks++
		if t.marks > maxMarks {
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
