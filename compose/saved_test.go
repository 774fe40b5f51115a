package compose_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/twomachine/twomachine/compose"
)

const everyKindOfFile = `
include: [included.yaml]
services:
  engine:
    extends: {file: base.yaml, service: base}
    env_file: [app.env, {path: raw.env, format: raw}]
    label_file: labels
    environment:
      TEXT: |-
        ${WORD}
        	tabbed
-- compose.override.yaml --
services: {engine: {hostname:	tab}}
-- included.yaml --
services: {surface: {user: zoë}}
-- base.yaml --
services: {base: {user: renée}}
-- .env --
WORD=naïve
-- app.env --
	LINES="a
b"
WORD
-- raw.env --
# taken as it stands
RAW="$WORD" # too
-- labels --
team=équipe
`

func asUTF16(order binary.AppendByteOrder, mark string) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(mark + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, dir := load(t, everyKindOfFile)
	equal(t, "environment", want.Machine("engine").Env, []string{"LINES=a\nb", `RAW="$WORD" # too`, "TEXT=naïve\n\ttabbed", "WORD=naïve"})
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	clean := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		clean[filepath.Join(dir, entry.Name())] = string(data)
	}
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"BOM":                  func(text string) string { return "\ufeff" + text },
		"CRLF":                 crlf,
		"no final newline":     func(text string) string { return strings.TrimSuffix(text, "\n") },
		"PowerShell":           func(text string) string { return asUTF16(binary.LittleEndian, "\ufeff")(crlf(text)) },
		"UTF-16BE":             asUTF16(binary.BigEndian, "\ufeff"),
		"UTF-16LE and no mark": asUTF16(binary.LittleEndian, ""),
		"UTF-16BE and no mark": asUTF16(binary.BigEndian, ""),
	} {
		t.Run(name, func(t *testing.T) {
			for file, text := range clean {
				write(t, file, save(text))
			}
			equal(t, "topology", mustLoadFrom(t, nowhere, compose.Options{Dir: dir}), want)
		})
	}
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	wantRefusal(t, compose.Options{Dir: unpack(t, "services: {engine: {user: ren\xe9e}}")},
		"compose.yaml:1:30: the byte 0xE9 is not UTF-8 text")
	wantRefusal(t, compose.Options{Dir: unpack(t, "services: {engine: {}}\n-- .env --\nA=\xe9")}, ".env:1:3: the byte 0xE9 is not UTF-8 text")
}

func FuzzLoad(f *testing.F) {
	names, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, name := range names {
		archive, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		first, _, _ := strings.Cut(string(archive), "\n-- ")
		f.Add(first)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "compose.yaml"), text)
		got, err := compose.Load(t.Context(), compose.Options{Dir: dir})
		if err == nil {
			checkComplete(t, got.Warnings)
			return
		}
		checkComplete(t, problemsOf(t, err))
		if strings.Contains(err.Error(), "report this as a bug") {
			t.Error(err)
		}
	})
}
