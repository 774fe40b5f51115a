package hostfs

import (
	"cmp"
	endian "encoding/binary"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// loaderCache is the file in which glibc's loader looks libraries up.
const loaderCache = "/etc/ld.so.cache"

// makeLoaderCache returns the content of an ld.so.cache file, given the path of each library.
func makeLoaderCache(paths map[string]string) []byte {
	const headerSize, entrySize, littleEndian = 48, 24, 2
	kind := map[string]uint32{"amd64": 0x0303, "arm64": 0x0a03}[runtime.GOARCH]
	// The loader does a binary search, and expects names in descending order.
	names := slices.SortedFunc(maps.Keys(paths), func(a, b string) int { return compareLibraries(b, a) })
	var entries, text []byte
	intern := func(s string) uint32 {
		offset := headerSize + entrySize*len(names) + len(text)
		text = append(append(text, s...), 0)
		return uint32(offset)
	}
	for _, name := range names {
		for _, field := range []uint32{kind, intern(name), intern(paths[name]), 0, 0, 0} {
			entries = endian.LittleEndian.AppendUint32(entries, field)
		}
	}
	header := []byte("glibc-ld.so.cache1.1")
	for _, field := range []uint32{uint32(len(names)), uint32(len(text)), littleEndian, 0, 0, 0, 0} {
		header = endian.LittleEndian.AppendUint32(header, field)
	}
	return slices.Concat(header, entries, text)
}

// compareLibraries orders names as the loader does: runs of digits compare by value, and sort after any other character.
func compareLibraries(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		numberA, numberB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		switch {
		case numberA != "" && numberB != "":
			numberA, numberB = strings.TrimLeft(numberA, "0"), strings.TrimLeft(numberB, "0")
			if c := cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB)); c != 0 {
				return c
			}
			a, b = restA, restB
		case numberA != "" || numberB != "":
			return cmp.Compare(len(numberA), len(numberB))
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		default:
			a, b = a[1:], b[1:]
		}
	}
	return cmp.Compare(len(a), len(b))
}
