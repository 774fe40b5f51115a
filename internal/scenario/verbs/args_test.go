package verbs

import (
	"fmt"
	"testing"

	"github.com/twomachine/twomachine/internal/scenario/syntax"
	"github.com/twomachine/twomachine/internal/text/screen"
)

func FuzzAmounts(f *testing.F) {
	for _, seed := range []string{"100x30", "0x1", "99999999999999999999x1", "1m30s", "-1s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := parseDimensions(text); err == nil {
			again, _ := parseDimensions(fmt.Sprintf("%dx%d", size.columns, size.rows))
			if again != size || size.columns*size.rows < 1 || size.columns*size.rows > screen.MaxSide*screen.MaxSide {
				t.Errorf("%q is taken as %v", text, size)
			}
		}
		if d, err := syntax.ParseDuration(text); err == nil && d <= 0 {
			t.Errorf("%q is taken as %v", text, d)
		}
	})
}
