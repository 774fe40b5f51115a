// Package regional gives a machine a locale and a time zone that its image may lack, without using files from the host.
package regional

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AddLocale creates a glibc locale below root that equals C.UTF-8 except for a decimal comma. It does nothing if the
// locale already exists or C.UTF-8 is missing.
func AddLocale(root, name string) error {
	all := filepath.Join(root, "usr/lib/locale")
	dir := filepath.Join(all, strings.Replace(name, "UTF-8", "utf8", 1))
	categories, _ := filepath.Glob(filepath.Join(all, "C.[uU]*8", "LC_*"))
	if _, err := os.Stat(dir); err == nil || len(categories) == 0 {
		return nil
	}
	errs := []error{os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "LC_NUMERIC"), decimalComma(), 0o644)}
	for _, file := range categories {
		if err := os.Symlink(file, filepath.Join(dir, filepath.Base(file))); !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// decimalComma is an LC_NUMERIC file: a magic number, the count of items, the
// offset of each, and the items.
func decimalComma() []byte {
	const magic = 0x20031114
	word := func(n int) []byte { return binary.NativeEndian.AppendUint32(nil, uint32(n)) }
	// The decimal point, the separator of thousands, their grouping, the first
	// two as wide characters, and the character set. Each is padded to a word.
	items := [][]byte{{',', 0, 0, 0}, {'.', 0, 0, 0}, {3, 3, 0, 0}, word(','), word('.'), []byte("UTF-8\x00")}
	head, offset := slices.Concat(word(magic), word(len(items))), 8+4*len(items)
	for _, item := range items {
		head, offset = append(head, word(offset)...), offset+len(item)
	}
	return append(head, slices.Concat(items...)...)
}

// SetTimezone sets the machine's time zone. If the image lacks the zone file, it writes one for UTC+9:30 with summer
// time from October to April.
func SetTimezone(root, name string) error {
	zone, local := filepath.Join("/usr/share/zoneinfo", name), filepath.Join(root, "etc/localtime")
	file := filepath.Join(root, zone)
	if _, err := os.Stat(file); err != nil {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, adelaide(), 0o644)); err != nil {
			return err
		}
	}
	_ = os.Remove(local) // if this fails, so does the link
	return os.Symlink(zone, local)
}

// adelaide returns an RFC 8536 zone file. The file has one transition, at the epoch, since glibc applies the footer's
// rule only after the last transition.
func adelaide() []byte {
	const offset, abbreviation = 9*3600 + 1800, "ACST\x00"
	var file []byte
	for _, timeSize := range []int{4, 8} {
		file = append(append(file, "TZif2"...), make([]byte, 15)...)
		for _, count := range []uint32{0, 0, 0, 1, 1, uint32(len(abbreviation))} {
			file = binary.BigEndian.AppendUint32(file, count)
		}
		file = append(file, make([]byte, timeSize+1)...) // the transition's time, and its type
		file = append(append(binary.BigEndian.AppendUint32(file, offset), 0, 0), abbreviation...)
	}
	return append(file, "\nACST-9:30ACDT,M10.1.0,M4.1.0/3\n"...)
}
