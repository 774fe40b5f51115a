package leak

import (
	"encoding/binary"
	"slices"
)

const (
	// minPiece is the shortest part of a value that is masked on its own. It is longer than the common prefixes of API
	// keys, and at any offset it contains one of the sampled n-grams.
	minPiece = 2 * gramSize
	// These limit the index size for a long value, and the work for a repetitive value.
	maxIndexed = 64 << 10
	maxPlaces  = 8
)

// pieces finds parts of plain values, such as a scrolled screen or a truncated line leaves. It maps every n-gram of a
// value to the places where it occurs.
type pieces map[uint64][]place

type place struct {
	secret *Secret
	at     int
}

func (p pieces) add(s *Secret) {
	if len(s.Value) <= minPiece {
		return
	}
	value := []byte(s.Value[:min(len(s.Value), maxIndexed)])
	for at := 0; at+gramSize <= len(value); at++ {
		if gram := binary.LittleEndian.Uint64(value[at:]); !isPadding(value[at:at+gramSize]) && len(p[gram]) < maxPlaces {
			p[gram] = append(p[gram], place{s, at})
		}
	}
}

// isPadding reports whether gram is a run of characters such as spaces, zeros or dashes, which any text may contain.
func isPadding(gram []byte) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(gram)))) <= 3
}

func (p pieces) find(found []match, data []byte) []match {
	for i := 0; len(p) > 0 && i+gramSize <= len(data); i += gramSize {
		longest := match{start: i, end: i}
		for _, place := range p[binary.LittleEndian.Uint64(data[i:])] {
			if m := place.extend(data, i); m.end-m.start > longest.end-longest.start {
				longest = m
			}
		}
		if longest.end-longest.start >= minPiece {
			found, i = append(found, longest), longest.end-gramSize
		}
	}
	return found
}

// extend returns the longest range of data around i that equals the value around p.
func (p place) extend(data []byte, i int) match {
	m, value, shift := match{Finding{p.secret.Name, Plain}, i, i}, p.secret.Value, p.at-i
	for m.start > 0 && m.start+shift > 0 && data[m.start-1] == value[m.start+shift-1] {
		m.start--
	}
	for m.end < len(data) && m.end+shift < len(value) && data[m.end] == value[m.end+shift] {
		m.end++
	}
	return m
}
