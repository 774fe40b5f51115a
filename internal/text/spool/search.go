package spool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
)

// A Pattern is a literal text or a regular expression.
type Pattern struct {
	literal []byte
	// first finds a match from the start of the text. later first skips one character, which gives ^ and \b their context.
	// In both expressions, group 1 is the match.
	first, later *regexp.Regexp
}

// Literal returns a pattern that matches s, which is not empty.
func Literal(s string) Pattern { return Pattern{literal: []byte(s)} }

// Regexp compiles a multi-line RE2 expression. With whole, it must match all
// of the text.
func Regexp(expr string, whole bool) (Pattern, error) {
	if _, err := regexp.Compile(expr); err != nil {
		return Pattern{}, err
	}
	// A \Q that runs to the end would swallow what is added here.
	if _, err := regexp.Compile("(?:" + expr + ")"); err != nil {
		expr += `\E`
	}
	expr = "((?m:" + expr + "))"
	if whole {
		expr = `\A` + expr + `\z`
	}
	first, err := regexp.Compile(expr)
	if err != nil {
		return Pattern{}, err
	}
	later, err := regexp.Compile(`\A(?s:..*?)` + expr)
	return Pattern{first: first, later: later}, err
}

// A Match is where a pattern was found.
type Match struct {
	Start, End int64
	// Group is what a regular expression's first group matched or, if it has
	// none, the whole match.
	Group Text
}

// Each calls visit for each match in turn, until that returns false.
func (p Pattern) Each(ctx context.Context, t Text, visit func(Match) bool) error {
	if p.first == nil {
		return p.eachLiteral(ctx, t, visit)
	}
	source := &contextReader{ctx: ctx}
	buffered := bufio.NewReaderSize(source, 512)
	from, lastEnd := int64(0), int64(-1)
	for from <= t.size {
		re, base := p.first, from
		if from > 0 {
			re, base = p.later, from-1
		}
		source.r = t.From(base).reader()
		buffered.Reset(source)
		at := re.FindReaderSubmatchIndex(buffered)
		if source.err != nil || at == nil {
			return source.err
		}
		m := Match{Start: base + int64(at[2]), End: base + int64(at[3])}
		m.Group = t.Slice(m.Start, m.End)
		if len(at) > 4 {
			m.Group = t.Slice(base+int64(max(at[4], 0)), base+int64(max(at[5], 0)))
		}
		// As in package regexp, an empty match next to the last one does not count.
		if (m.Start < m.End || m.Start != lastEnd) && !visit(m) {
			return nil
		}
		from, lastEnd = m.End, m.End
		if m.Start == m.End {
			from++
		}
	}
	return nil
}

func (p Pattern) eachLiteral(ctx context.Context, t Text, visit func(Match) bool) error {
	length := int64(len(p.literal))
	buf := make([]byte, min(t.size, 256<<10+length))
	from := int64(0)
	for from+length <= t.size {
		chunk := buf[:min(int64(len(buf)), t.size-from)]
		if _, err := io.ReadFull(&contextReader{ctx: ctx, r: t.From(from).reader()}, chunk); err != nil {
			return err
		}
		var searched int64
		for {
			i := int64(bytes.Index(chunk[searched:], p.literal))
			if i < 0 {
				break
			}
			start := from + searched + i
			searched += i + length
			if !visit(Match{start, start + length, t.Slice(start, start+length)}) {
				return nil
			}
		}
		// The next chunk begins early enough for a match that this one cuts.
		from += max(searched, int64(len(chunk))-length+1)
	}
	return nil
}

// A contextReader stops a long search when its context ends. It records the error, because package regexp treats any
// read error as the end of the text.
type contextReader struct {
	ctx context.Context
	r   io.Reader
	err error
}

func (g *contextReader) Read(p []byte) (int, error) {
	if g.ctx.Err() != nil {
		g.err = context.Cause(g.ctx)
		return 0, g.err
	}
	n, err := g.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		g.err = err
	}
	return n, err
}
