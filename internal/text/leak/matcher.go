package leak

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// A view normalizes text: it maps each byte to a canonical byte, or to 0 if the byte is ignored. Every view also
// decodes %XX and JSON escapes of ASCII, and skips terminal control sequences.
type view [256]byte

func newView(keep func(byte) byte) *view {
	var v view
	for c := range v {
		v[c] = keep(byte(c))
	}
	return &v
}

var (
	// unwrap ignores line ends and backslashes.
	unwrap = newView(func(c byte) byte {
		if c == '\n' || c == '\r' || c == '\\' {
			return 0
		}
		return c
	})
	// squeeze keeps only digits and lower-cased letters. All base64 variants then look the same, as does hex with any spacing.
	squeeze = newView(func(c byte) byte {
		if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
			return lower
		} else if '0' <= c && c <= '9' {
			return c
		}
		return 0
	})
)

// A span is the range of the original data that produced one normalized byte.
type span struct{ start, end int }

// reduce normalizes data, reusing the storage of out. spans may be nil.
func (v *view) reduce(out, data []byte, spans *[]span) []byte {
	out = slices.Grow(out[:0], len(data))[:len(data)]
	var n int
	for i := 0; i < len(data); i++ {
		c, start := data[i], i
		if c == '%' || c == escape || c == '\\' {
			c, i = decode(data, i)
		}
		// This avoids a branch, which random data would make unpredictable.
		out[n] = v[c]
		n += (int(v[c]) + 255) >> 8
		if spans != nil && v[c] != 0 {
			*spans = append(*spans, span{start, i + 1})
		}
	}
	return out[:n]
}

const escape = 0x1b

// decode returns the byte that the sequence at i stands for, and its last index.
func decode(data []byte, i int) (byte, int) {
	switch rest := data[i+1:]; {
	case data[i] == '%' && len(rest) >= 2 && hexDigit(rest[0])|hexDigit(rest[1]) < 16:
		return hexDigit(rest[0])<<4 | hexDigit(rest[1]), i + 2
	case data[i] == '\\' && len(rest) >= 5 && string(rest[:3]) == "u00" && hexDigit(rest[3]) < 8 && hexDigit(rest[4]) < 16:
		return hexDigit(rest[3])<<4 | hexDigit(rest[4]), i + 5
	case data[i] == escape && len(rest) > 0 && rest[0] == '[':
		for n := 1; n < len(rest) && rest[n] >= ' ' && rest[n] <= '~'; n++ {
			if rest[n] >= '@' {
				return 0, i + 1 + n
			}
		}
	}
	return data[i], i
}

func hexDigit(c byte) byte {
	if lower := c | 0x20; 'a' <= lower && lower <= 'f' {
		return lower - 'a' + 10
	} else if '0' <= c && c <= '9' {
		return c - '0'
	}
	return 16
}

type needle struct {
	Finding
	text []byte
	// percents counts the % signs in the text before it was normalized.
	percents int
}

// A matcher searches for needles in one view of the data, or in the raw data if view is nil.
type matcher struct {
	view    *view
	needles []needle
	// grams holds every 8-byte substring of every needle. Data that contains a needle has one of these at a multiple of
	// stride, so a few samples rule out most data. stride is 0 if a needle is too short for sampling to help.
	grams  map[uint64]bool
	stride int
}

const gramSize = 8

func (s *matcher) add(f Finding, text string) {
	reduced := []byte(text)
	if s.view != nil {
		reduced = s.view.reduce(nil, reduced, nil)
	}
	if len(reduced) > 0 && !slices.ContainsFunc(s.needles, func(n needle) bool { return n.Name == f.Name && bytes.Equal(n.text, reduced) }) {
		s.needles = append(s.needles, needle{f, reduced, strings.Count(text, "%")})
	}
}

func (s *matcher) index() {
	const longestStride = 64
	s.grams, s.stride = map[uint64]bool{}, longestStride
	for _, n := range s.needles {
		s.stride = min(s.stride, len(n.text)-gramSize+1)
		if s.stride < gramSize {
			s.stride = 0
			return
		}
		for i := range min(len(n.text)-gramSize+1, longestStride) {
			s.grams[binary.LittleEndian.Uint64(n.text[i:])] = true
		}
	}
}

func (s *matcher) mayHold(data []byte) bool {
	for i := 0; s.stride > 0 && i+gramSize <= len(data); i += s.stride {
		if s.grams[binary.LittleEndian.Uint64(data[i:])] {
			return true
		}
	}
	return s.stride == 0
}

func (s *matcher) find(found []match, data []byte, scratch *[]byte) []match {
	if len(s.needles) == 0 {
		return found
	}
	reduced := data
	if s.view != nil {
		*scratch = s.view.reduce(*scratch, data, nil)
		reduced = *scratch
	}
	if !s.mayHold(reduced) {
		return found
	}
	var spans []span
	for _, n := range s.needles {
		from := 0
		for {
			at := bytes.Index(reduced[from:], n.text)
			if at < 0 {
				break
			}
			m := match{n.Finding, from + at, from + at + len(n.text)}
			from = m.end
			if s.view != nil {
				if spans == nil {
					s.view.reduce(reduced, data, &spans)
				}
				m.start, m.end = spans[m.start].start, spans[m.end-1].end
			}
			if m.Form == Plain && bytes.Count(data[m.start:m.end], []byte("%")) > n.percents {
				m.Form = URL
			}
			found = append(found, m)
		}
	}
	return found
}
