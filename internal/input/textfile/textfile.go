// Package textfile turns the bytes of a user's file into UTF-8 text with LF line ends. Every text file that twomachine
// reads, including .dockerignore, goes through [Decode].
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// An Error says why a file cannot be read as text. Line and Column are zero
// when the fault is not at one place.
type Error struct {
	Line, Column int
	Message, Fix string
}

func (e *Error) Error() string { return e.Message }

// Read returns a file as UTF-8 with LF line ends. It rejects a file of more than limit bytes without reading the whole
// file.
func Read(name string, limit int64) ([]byte, *Error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if int64(len(data)) > limit {
		return nil, &Error{
			Message: fmt.Sprintf("the file is larger than the limit of %d MiB", limit>>20), Fix: "split it, or move bulky data out of it",
		}
	}
	return Decode(data)
}

func unreadable(err error) *Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{Message: "cannot read the file: " + err.Error(), Fix: "check the path and its permissions"}
}

// Decode returns data as UTF-8 with LF line ends and no byte order mark.
func Decode(data []byte) ([]byte, *Error) {
	if order, ok := utf16Order(data); ok {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return nil, &Error{Line: 1, Column: 1, Message: "the file is damaged UTF-16", Fix: "save it as UTF-8"}
		}
		data = decoded
	}
	data = bytes.TrimLeft(data, "\ufeff")
	// The first line end decides, so a deliberate CR inside a file of LFs is kept. The cases of a lone CR and of
	// CR CR LF exist only to keep the promise that such files load.
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' {
		if bytes.IndexByte(data, '\n') < 0 {
			data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
		}
		for range 2 { // a file converted twice has CR CR LF
			data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		}
	}
	return data, nil
}

// Check finds the first byte of data that is not UTF-8 text.
func Check(data []byte) *Error {
	line, column := 1, 1
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return &Error{
				Line: line, Column: column, Message: fmt.Sprintf("the byte 0x%02X is not UTF-8 text", data[0]), Fix: "save the file as UTF-8",
			}
		}
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
		data = data[size:]
	}
	return nil
}

// utf16Order recognises UTF-16 by its byte order mark, or by the zero byte of an ASCII first character. The second test
// exists only because the docs promise that UTF-16 without a mark loads. Add no other guess about encodings.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

// Display shortens a path for messages. A path below the working folder becomes relative.
func Display(name string) string {
	if wd, err := os.Getwd(); err == nil && filepath.IsAbs(name) {
		if rel, err := filepath.Rel(wd, name); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return name
}
