// Package wording has the phrases that the transcript and the reports share.
package wording

import (
	"fmt"
	"strings"

	"github.com/twomachine/twomachine/internal/text/display"
)

// Tally describes the rounds of a scenario, as in "failed 3 of 40". others describes the rounds that neither
// passed nor failed, which do not count towards the total.
func Tally(failed, passed int, others string) string {
	if failed+passed == 0 {
		return others
	}
	return strings.TrimSuffix(fmt.Sprintf("failed %d of %d; %s", failed, failed+passed, others), "; ")
}

// Requests describes what reached the model.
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
