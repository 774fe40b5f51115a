package html

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/twomachine/twomachine/internal/text/display"
)

// clip makes text one visible line of at most so many columns. It cuts the
// middle, since the names of replicas differ only at the end.
func clip(text string, columns int) string {
	text = strings.NewReplacer("\n", " ", "\t", " ").Replace(display.Visible(text))
	width := ansi.StringWidth(text)
	if width <= columns {
		return text
	}
	tail := columns / 3
	// A column is spare, for a wide character that straddles the second cut.
	return ansi.Truncate(text, columns-tail-2, "") + "…" + ansi.TruncateLeft(text, width-tail, "")
}
