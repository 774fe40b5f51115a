package textfile_test

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/twomachine/twomachine/internal/input/textfile"
)

func asUTF16(order binary.AppendByteOrder, text string) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestDecodeUndoesWhatEditorsDo(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("ab \t\n\né世\u0a0d😀")
	for range 200 {
		want := "#"
		for range random.IntN(20) {
			want += string(letters[random.IntN(len(letters))])
		}
		for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			for _, mark := range []string{"", "\ufeff"} {
				saved := mark + strings.ReplaceAll(want, "\n", lineEnd)
				for _, data := range [][]byte{[]byte(saved), asUTF16(binary.LittleEndian, saved), asUTF16(binary.BigEndian, saved)} {
					if got, err := textfile.Decode(data); err != nil || string(got) != want {
						t.Fatalf("Decode(%q) = %q, %v; want %q", data, got, err, want)
					}
				}
			}
		}
	}
}

func TestDecodeKeepsWhatIsMeant(t *testing.T) {
	for _, text := range []string{"", "a", "a\nb\r\nc\r", "progress\rdone\n", "\xff\x80 binary", "a\ufeff"} {
		if got, err := textfile.Decode([]byte(text)); err != nil || string(got) != text {
			t.Errorf("Decode(%q) = %q, %v; want it unchanged", text, got, err)
		}
	}
}

func wantError(t *testing.T, got *textfile.Error, want textfile.Error) {
	t.Helper()
	if got == nil || *got != want || got.Error() != want.Message {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
}

func TestDamagedUTF16(t *testing.T) {
	_, err := textfile.Decode([]byte("\xff\xfea\x00b"))
	wantError(t, err, textfile.Error{Line: 1, Column: 1, Message: "the file is damaged UTF-16", Fix: "save it as UTF-8"})
}

func TestCheck(t *testing.T) {
	const fix = "save the file as UTF-8"
	if err := textfile.Check([]byte("é \ufffd\n")); err != nil {
		t.Errorf("good text was refused: %v", err)
	}
	wantError(t, textfile.Check([]byte("one\né \xe9")), textfile.Error{
		Line: 2, Column: 3, Message: "the byte 0xE9 is not UTF-8 text", Fix: fix,
	})
	wantError(t, textfile.Check([]byte("\x00")), textfile.Error{Line: 1, Column: 1, Message: "the byte 0x00 is not UTF-8 text", Fix: fix})
}

func TestRead(t *testing.T) {
	const limit, fix = 1 << 20, "check the path and its permissions"
	dir := t.TempDir()
	name := filepath.Join(dir, "file")
	_, problem := textfile.Read(name, limit)
	wantError(t, problem, textfile.Error{Message: "cannot read the file: no such file or directory", Fix: fix})
	_, problem = textfile.Read(dir, limit)
	wantError(t, problem, textfile.Error{Message: "cannot read the file: is a directory", Fix: fix})
	_, problem = textfile.Read("/dev/zero", limit)
	wantError(t, problem, textfile.Error{Message: "the file is larger than the limit of 1 MiB", Fix: "split it, or move bulky data out of it"})

	if err := os.WriteFile(name, []byte(strings.Repeat("ab\r\n", limit/4)), 0o644); err != nil {
		t.Fatal(err)
	}
	if got, problem := textfile.Read(name, limit); problem != nil || string(got) != strings.Repeat("ab\n", limit/4) {
		t.Errorf("a file at the limit gave %d bytes and %v", len(got), problem)
	}
}

func TestDisplay(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, want := range map[string]string{dir + "/a/b": "a/b", dir + "-other/a": dir + "-other/a", "../a": "../a"} {
		if got := textfile.Display(name); got != want {
			t.Errorf("Display(%q) = %q, want %q", name, got, want)
		}
	}
}
