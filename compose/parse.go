package compose

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/twomachine/twomachine/internal/input/yamlfile"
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
			rd.incomplete = true
			rd.refuseText(file, yamlfile.SyntaxError(text, err))
			return source{file: file}
		}
		if len(s.documents) > 0 && !rd.admit(topology.Pos{File: file, Line: document.Line, Column: document.Column}) {
			return source{file: file}
		}
		s.documents = append(s.documents, document.Content...)
	}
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
		rd.hints = append(rd.hints, topology.Problem{
			Pos: rd.shown(pos), Message: "this is a no-break space (U+00A0), which YAML reads as a letter",
			Fix: "replace each one in the file with a plain space",
		})
	}
}
