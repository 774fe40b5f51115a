package compose

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/twomachine/twomachine/topology"
)

// A source is a parsed file whose variables are yet to be expanded.
type source struct {
	file      string
	documents []*yaml.Node
}

func (rd *reader) parse(file, text string) source {
	s := source{file: file}
	rd.findNoBreakSpace(file, text)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return s
		}
		if err != nil {
			rd.syntaxError(file, text, err)
			return source{file: file}
		}
		if len(s.documents) > 0 && !rd.admit(topology.Pos{File: file, Line: document.Line, Column: document.Column}) {
			return source{file: file}
		}
		s.documents = append(s.documents, document.Content...)
	}
}

func (rd *reader) syntaxError(file, text string, err error) {
	rd.incomplete = true
	pos, message := startOf(file), err.Error()
	fix := "check the indentation here and just above, and quote a value that holds any of : # * & { ["
	if cause, ok := errors.AsType[*yaml.LoadError](err); ok {
		message = cause.Message
		mark := cause.Mark
		// An unclosed quote or a key with no colon is noticed only later.
		if strings.Contains(message, "end of stream") || strings.Contains(message, "expected ':'") {
			mark = cause.ContextMark
		}
		pos.Line, pos.Column = max(mark.Line, 1), max(mark.Column, 1)
	}
	if lines := strings.Split(text, "\n"); pos.Line <= len(lines) {
		line := lines[pos.Line-1]
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
			pos.Column, message, fix = tab+1, "the line is indented with a tab", "indent with spaces"
		} else if strings.HasPrefix(text, "```") {
			pos, message, fix = startOf(file), "the file begins with a Markdown fence", "remove the lines of ```"
		}
	}
	if strings.Contains(message, "unknown anchor") {
		fix = "define the anchor with & above its first use, or quote the value"
	}
	rd.refuse(pos, fix, "not valid YAML: %s", message)
}

// noBreakSpace matches a line up to a no-break space where YAML needs a plain space, as in text copied from a web page.
var noBreakSpace = regexp.MustCompile(`(?m)^( *(?:-|(?:- +)?[\w.-]+:)? *)\x{A0}`)

// findNoBreakSpace adds a hint about a no-break space, which causes confusing errors. The hint is not an error by
// itself, since the space may be inside a block of text.
func (rd *reader) findNoBreakSpace(file, text string) {
	if !strings.ContainsRune(text, '\u00a0') {
		return
	}
	if at := noBreakSpace.FindStringSubmatchIndex(text); at != nil {
		pos := topology.Pos{File: file, Line: 1 + strings.Count(text[:at[0]], "\n"), Column: 1 + at[3] - at[2]}
		rd.clues = append(rd.clues, topology.Problem{
			Pos: rd.shown(pos), Message: "this is a no-break space (U+00A0), which YAML reads as a letter", Fix: "replace each one in the file with a plain space",
		})
	}
}
