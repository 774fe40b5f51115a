package leak

import (
	"encoding/binary"
	"slices"
)

const (
	// leastPiece is the shortest part of a value that is masked on its own. It
	// is more than the prefixes that keys share, and wherever it lies it spans
	// one of the grams that are sampled.
	leastPiece = 2 * gramSize
	// These bound the index of a long value, and the work on one that repeats itself.
	mostIndexed = 64 << 10
	mostPlaces  = 8
)

// pieces finds parts of plain values, as a screen that has scrolled or a line
// that has been cut short leaves them. It maps every gram to where it occurs.
type pieces map[uint64][]place

type place struct {
	secret *Secret
	at     int
}

func (p pieces) add(s *Secret) {
	if len(s.Value) <= leastPiece {
		return
	}
	value := []byte(s.Value[:min(len(s.Value), mostIndexed)])
	for at := 0; at+gramSize <= len(value); at++ {
		if gram := binary.LittleEndian.Uint64(value[at:]); !isPadding(value[at:at+gramSize]) && len(p[gram]) < mostPlaces {
			p[gram] = append(p[gram], place{s, at})
		}
	}
}

// isPadding holds for a run of spaces, zeros or dashes, which any text may have.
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
		if longest.end-longest.start >= leastPiece {
			found, i = append(found, longest), longest.end-gramSize
		}
	}
	return found
}

// extend returns as much of data around i as agrees with the value around the place.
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
