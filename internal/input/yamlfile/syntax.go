// Package yamlfile holds what Compose files and model scripts share as YAML: a size limit, and the messages for syntax errors.
package yamlfile

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

// SyntaxError turns the parser's error for text into a message with a position and a fix.
func SyntaxError(text string, err error) *textfile.Error {
	line, column, message := 1, 1, err.Error()
	if cause, ok := errors.AsType[*yaml.LoadError](err); ok {
		mark := cause.Mark
		// The parser notices an unclosed quote, or a key with no colon, only further on.
		if strings.Contains(cause.Message, "end of stream") || strings.Contains(cause.Message, "expected ':'") {
			mark = cause.ContextMark
		}
		line, column, message = max(mark.Line, 1), max(mark.Column, 1), cause.Message
	}
	lines := strings.Split(text, "\n")
	fix := "check the indentation here and just above, and quote a value that holds any of : # * & { ["
	switch {
	case strings.HasPrefix(text, "```"):
		line, column, message, fix = 1, 1, "the file begins with a Markdown fence", "remove the lines of ```"
	case line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		column, message, fix = strings.IndexByte(lines[line-1], '\t')+1, "the line is indented with a tab", "indent with spaces"
	case strings.Contains(message, "unknown anchor"):
		fix = "define the anchor with & above its first use, or quote the value"
	case strings.Contains(message, "escape"):
		fix = "put text with backslashes in single quotes"
	}
	return &textfile.Error{Line: line, Column: column, Message: "not valid YAML: " + message, Fix: fix}
}
