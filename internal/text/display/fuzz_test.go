package display

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// Nothing that a machine prints may steer a terminal or a CI runner.
func FuzzPlain(f *testing.F) {
	for _, seed := range []string{"\x1b[2J\r\xff\u202e", "a\n ::error::b", "###[[group]", "##vso[task]", ":::a::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Plain(text)
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, steers) || strings.Contains(got, "##[") || strings.Contains(got, "##vso[") {
			t.Errorf("%q is shown as %q", text, got)
		}
		for line := range strings.Lines(got) {
			if strings.HasPrefix(strings.TrimSpace(line), "::error::") {
				t.Errorf("%q gives the command %q", text, line)
			}
		}
	})
}
