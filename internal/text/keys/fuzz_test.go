package keys_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/text/keys"
)

// A known key sends something in either mode, and a suggestion is a known key.
func FuzzEncode(f *testing.F) {
	for _, seed := range []string{"ctrl-alt-Up", "shift-é", "ctrl+c", "alt--", "entr", "ctrl-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		sent, known := keys.Encode(name, false)
		other, knownToo := keys.Encode(name, true)
		if known != knownToo || known != (sent != "") || len(sent) != len(other) {
			t.Errorf("%q sends %q (%t) or %q (%t)", name, sent, known, other, knownToo)
		}
		if meant, suggests := strings.CutPrefix(keys.Suggest(name), "did you mean "); suggests {
			if _, known := keys.Encode(strings.TrimSuffix(meant, "?"), false); !known {
				t.Errorf("for %q it suggests %q", name, meant)
			}
		}
	})
}
