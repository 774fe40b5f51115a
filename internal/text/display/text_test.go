package display

import (
	"testing"
	"time"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"tab\tand\nline":      "tab\tand\nline",
		"dos\r\n":             "dos\n",
		"é 日本 \ufffd 100%":    "é 日本 \ufffd 100%",
		"FAIL\rPASS":          `FAIL\x0dPASS`,
		"\x1b[2J\a\b\x00\x7f": `\x1b[2J\x07\x08\x00\x7f`,
		"\u009b31m":           `\u009b31m`,
		"a\u202eb\u2066":      `a\u202eb\u2066`,
		"\xff\xe6\x97":        `\xff\xe6\x97`,
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0ms", 999900 * time.Microsecond: "999ms", time.Second: "1s", 1260 * time.Millisecond: "1.3s", 125 * time.Second: "2m5s",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
