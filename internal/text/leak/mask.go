package leak

import (
	"bytes"
	"errors"
	"io"
)

// Mask puts "[masked NAME]" in the place of each value, and of each long piece
// of one. Line ends within them stay.
func (f *Finder) Mask(text string) string {
	if f == nil || text == "" {
		return text
	}
	masked, _ := f.mask(nil, []byte(text), len(text), new([]byte), inText)
	return string(masked)
}

// A replacer returns what stands in for some bytes of a value. label is empty
// if they only continue a value that has been labelled.
type replacer func(label string, hidden []byte) []byte

func inText(label string, hidden []byte) []byte {
	return append([]byte(label), bytes.Repeat([]byte("\n"), bytes.Count(hidden, []byte("\n")))...)
}

// inBinary keeps the length: it gives as much of the label as fits, and then asterisks.
func inBinary(label string, hidden []byte) []byte {
	filler := bytes.Repeat([]byte("*"), len(hidden))
	copy(filler, label)
	return filler
}

// mask appends data up to cut, or up to the end of a value that lies across it,
// and returns how much it has used.
func (f *Finder) mask(out, data []byte, cut int, scratch *[]byte, replace replacer) (_ []byte, used int) {
	for _, m := range inOrder(f.pieces.find(f.find(data, scratch), data)) {
		if m.start >= max(cut, used) {
			break
		}
		var label string
		if m.start >= used {
			out, label, used = append(out, data[used:m.start]...), "[masked "+m.Name+"]", m.start
		}
		if m.end > used {
			out, used = append(out, replace(label, data[used:m.end])...), m.end
		}
	}
	return append(out, data[used:max(used, cut)]...), max(used, cut)
}

// Copy is io.Copy through Mask.
func (f *Finder) Copy(w io.Writer, r io.Reader) error {
	_, err := f.copy(w, r, inText)
	return err
}

// CopyBinary is Copy for data in which every byte must keep its offset, as in
// an archive. It reports whether it has overwritten anything.
func (f *Finder) CopyBinary(w io.Writer, r io.Reader) (changed bool, _ error) {
	return f.copy(w, r, inBinary)
}

func (f *Finder) copy(w io.Writer, r io.Reader, replace replacer) (bool, error) {
	if f == nil {
		_, err := io.Copy(w, r)
		return false, err
	}
	var out, scratch []byte
	var changed bool
	for data := make([]byte, 0, batch+2*f.reach); ; {
		n, err := io.ReadFull(r, data[len(data):cap(data)])
		data = data[:len(data)+n]
		cut, ended := len(data)-2*f.reach, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if ended {
			cut = len(data)
		} else if err != nil {
			return changed, err
		}
		out, cut = f.mask(out[:0], data, cut, &scratch, replace)
		changed = changed || !bytes.Equal(out, data[:cut])
		if _, err := w.Write(out); err != nil || ended {
			return changed, err
		}
		data = data[:copy(data, data[cut:])]
	}
}
