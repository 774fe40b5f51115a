// Package wording has the phrases that the transcript and the reports share.
package wording

import (
	"fmt"
	"strings"

	"github.com/twomachine/twomachine/internal/text/display"
)

// Tally words the rounds of a scenario. others tells of those that neither
// passed nor failed, which say nothing of how flaky it is.
func Tally(failed, passed int, others string) string {
	if failed+passed == 0 {
		return others
	}
	return strings.TrimSuffix(fmt.Sprintf("failed %d of %d; %s", failed, failed+passed, others), "; ")
}

// Requests words what reached the model.
func Requests(turns, side, refused int) string {
	counts := display.Count(turns, "request")
	if side > 0 {
		counts += ", " + display.Count(side, "side request")
	}
	if refused > 0 {
		counts += fmt.Sprintf(", %d refused for a bad key or body", refused)
	}
	return counts
}
