package textfile_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

// Check accepts exactly the valid texts, and a text decodes to the same bytes however it was saved.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\né 👩\n", "\xff\xfea\x00b", "\ufeffa\r\r\n", "\x00a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = textfile.Decode([]byte(text)) // anything may be given
		isText := utf8.ValidString(text) && !strings.Contains(text, "\x00")
		if bad := textfile.Check([]byte(text)); isText != (bad == nil) {
			t.Fatalf("Check(%q) = %v", text, bad)
		}
		if !isText || strings.Contains(text, "\r") || strings.HasPrefix(text, "\ufeff") {
			return
		}
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for _, saved := range []string{text, "\ufeff" + text, crlf, strings.ReplaceAll(text, "\n", "\r"), wide} {
			if got, bad := textfile.Decode([]byte(saved)); bad != nil || !bytes.Equal(got, []byte(text)) {
				t.Errorf("%q is read as %q, error %v", saved, got, bad)
			}
		}
	})
}
