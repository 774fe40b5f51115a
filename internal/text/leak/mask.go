package leak

import (
	"bytes"
	"errors"
	"io"
)

// Mask replaces each secret value, and each long part of a value, with "[masked NAME]". It keeps the newlines within a value.
func (f *Finder) Mask(text string) string {
	if f == nil || text == "" {
		return text
	}
	masked, _ := f.mask(nil, []byte(text), len(text), new([]byte), inText)
	return string(masked)
}

// A replacer returns the replacement for some bytes of a value. label is empty if the bytes continue a value that
// already has a label.
type replacer func(label string, hidden []byte) []byte

func inText(label string, hidden []byte) []byte {
	return append([]byte(label), bytes.Repeat([]byte("\n"), bytes.Count(hidden, []byte("\n")))...)
}

// inBinary keeps the length: it gives as much of the label as fits, and then asterisks.
func inBinary(label string, hidden []byte) []byte {
	padding := bytes.Repeat([]byte("*"), len(hidden))
	copy(padding, label)
	return padding
}

// mask appends the masked data to out, up to cut or to the end of a value that spans cut. It returns how many bytes it
// consumed.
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

// Copy is like io.Copy, but masks the data.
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
	data := make([]byte, 0, batch+2*f.reach)
	for {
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
