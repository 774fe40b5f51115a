package scenarios

import (
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/twomachine/twomachine/topology"
)

// A cursor reads one line of a scenario.
type cursor struct {
	*parser
	number int
	text   string
	offset int
	// counted and column let a long line's columns be found in one pass.
	counted, column int
}

func (c *cursor) rest() string { return c.text[c.offset:] }

func (c *cursor) pos() topology.Pos {
	c.column += utf8.RuneCountInString(c.text[c.counted:c.offset])
	c.counted = c.offset
	return c.parser.pos(c.number, c.column+1)
}

func (c *cursor) skipSpace() {
	c.offset = len(c.text) - len(strings.TrimLeftFunc(c.rest(), unicode.IsSpace))
}

// peek returns the text up to the next space, with no regard for quotes.
func (c *cursor) peek() string {
	if end := strings.IndexFunc(c.rest(), unicode.IsSpace); end >= 0 {
		return c.rest()[:end]
	}
	return c.rest()
}

// next is peek, and moves past that text and the space after it.
func (c *cursor) next() string {
	token := c.peek()
	c.offset += len(token)
	c.skipSpace()
	return token
}

// A word is one argument of a verb, with its quotes taken off.
type word struct {
	parts []part
	pos   topology.Pos
	// typed is the word as the file has it.
	typed string
}

// A part is literal text, or the name of a variable.
type part struct {
	text       string
	isVariable bool
}

// literal returns the word's text, if it has no variable in it.
func (w word) literal() (string, bool) {
	var text string
	for _, p := range w.parts {
		if p.isVariable {
			return "", false
		}
		text += p.text
	}
	return text, true
}

// cleaned returns a path with its variables unfilled, to tell whether two are the same.
func (w word) cleaned() string {
	return path.Clean(w.expand(func(name string) string { return "\x00" + name + "\x00" }))
}

// cut splits the word at a separator in its first stretch of literal text.
func (w word) cut(separator string) (before string, after word, found bool) {
	if len(w.parts) == 0 || w.parts[0].isVariable {
		return "", w, false
	}
	before, rest, found := strings.Cut(w.parts[0].text, separator)
	return before, word{append([]part{{text: rest}}, w.parts[1:]...), w.pos, w.typed}, found
}

// expand fills in the variables, with each value passed through value.
func (w word) expand(value func(name string) string) string {
	var b strings.Builder
	for _, p := range w.parts {
		if p.isVariable {
			b.WriteString(value(p.text))
		} else {
			b.WriteString(p.text)
		}
	}
	return b.String()
}

// words splits the rest of the line as sh would, except that a variable never
// splits and nothing globs. If a quote is bad, it reports that and returns false.
func (c *cursor) words() ([]word, bool) {
	var words []word
	for ; c.rest() != "" && c.rest()[0] != '#'; c.offset += len(c.rest()) - len(strings.TrimLeft(c.rest(), " \t")) {
		w, start := &wordBuilder{word: word{pos: c.pos()}}, c.offset
		if !c.countPiece(w.pos) || !c.word(w) {
			return nil, false
		}
		w.typed = c.text[start:c.offset]
		words = append(words, w.finish())
	}
	return words, true
}

type wordBuilder struct {
	word
	text strings.Builder
}

func (w *wordBuilder) finish() word {
	if w.text.Len() > 0 {
		w.parts = append(w.parts, part{text: w.text.String()})
		w.text.Reset()
	}
	return w.word
}

func (c *cursor) word(w *wordBuilder) bool {
	var quote byte
	var opened topology.Pos
	for ; c.rest() != ""; c.offset++ {
		switch b := c.rest()[0]; {
		case quote != 0 && b == quote:
			quote = 0
		case quote == '\'':
			w.text.WriteByte(b)
		case quote == 0 && (b == ' ' || b == '\t'):
			return true
		case quote == 0 && (b == '\'' || b == '"'):
			quote, opened = b, c.pos()
		case b == '\\' && len(c.rest()) == 1 && quote == 0:
			c.report(c.pos(), "keep a step on one line, or write \\\\ for a backslash", "the line ends in a backslash")
			return false
		case b == '\\' && len(c.rest()) > 1 && (quote == 0 || strings.IndexByte("$`\"\\", c.rest()[1]) >= 0):
			c.offset++
			w.text.WriteByte(c.rest()[0])
		case b == '$':
			if !c.variable(w) {
				return false
			}
		default:
			w.text.WriteByte(b)
		}
	}
	if quote != 0 {
		c.report(opened, "close it on the same line, or put a backslash before it", "the quote %c is never closed", quote)
	}
	return quote == 0
}

var variableUse = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})`)

// variable reads from a $, and stops on the last byte that it has read.
func (c *cursor) variable(w *wordBuilder) bool {
	use := variableUse.FindStringSubmatch(c.rest())
	switch {
	case use != nil:
		name := use[1] + use[2]
		if !c.countPiece(c.pos()) {
			return false
		}
		c.knowsVariable(c.pos(), name)
		w.parts = append(w.finish().parts, part{name, true})
		c.offset += len(use[0]) - 1
	case strings.HasPrefix(c.rest(), "${"):
		c.report(c.pos(), "write $NAME or ${NAME}, or use single quotes for the text itself", "${ is not followed by a name and }")
		return false
	case strings.HasPrefix(c.rest(), "$("):
		c.report(c.pos(), "run the command as a step and capture its output, or use single quotes for the text itself", "a verb's arguments cannot run a command")
		return false
	default:
		w.text.WriteByte('$')
	}
	return true
}
