package keys_test

import (
	"testing"

	"github.com/twomachine/twomachine/internal/text/keys"
)

func TestEncode(t *testing.T) {
	for name, want := range map[string]string{
		"é": "é", "-": "-", "Enter": "\r", "ctrl-c": "\x03", "ctrl-/": "\x1f", "ctrl-space": "\x00", "ctrl-enter": "\r", "ctrl-backspace": "\b",
		"alt-shift-x": "\x1bX", "shift-tab": "\x1b[Z", "up": "\x1b[A", "ctrl-left": "\x1b[1;5D", "f1": "\x1bOP", "f12": "\x1b[24~",
		"shift-1": "", "ctrl-1": "", "entr": "",
	} {
		if got, known := keys.Encode(name, false); got != want || known != (want != "") {
			t.Errorf("%s sends %q, and is known: %v; want %q", name, got, known, want)
		}
	}
	if got, _ := keys.Encode("up", true); got != "\x1bOA" {
		t.Errorf("in the other form, up sends %q", got)
	}
}
