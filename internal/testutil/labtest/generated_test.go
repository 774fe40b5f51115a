package labtest

import (
	"fmt"
	"testing"
)

// A witness keeps the complaints that would have failed a test.
type witness struct {
	testing.TB
	said string
}

func (w *witness) Errorf(format string, args ...any) { w.said += fmt.Sprintf(format, args...) }

func TestAChangeThatIsNotAnnouncedFails(t *testing.T) {
	w := &witness{TB: t}
	Promised(w, "command.txt", []string{"run --new-flag"})
	Generated(w, "docs/command.md", "flags", [][]string{{"Flag"}, {"a|b"}})
	Contains(t, w.said, "run scripts/generate", "+run --new-flag", "-run --fresh", `+| a\|b |`)
}
