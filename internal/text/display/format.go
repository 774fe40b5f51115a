package display

import (
	"fmt"
	"strings"
	"time"
)

// Count words a number of things, whose plural ends in s.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// Duration words a length of time.
func Duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	return d.Round(100 * time.Millisecond).String()
}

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
	counts := Count(turns, "request")
	if side > 0 {
		counts += ", " + Count(side, "side request")
	}
	if refused > 0 {
		counts += fmt.Sprintf(", %d refused for a bad key or body", refused)
	}
	return counts
}

// Leftover words what was left, and why it was there.
func Leftover(command string, pid int, user, step string, viaSSH bool) (what, cause string) {
	if what = command; pid != 0 {
		what = fmt.Sprintf("%s (pid %d, user %s)", command, pid, user)
	}
	if cause = "its step is not known"; step != "" {
		cause = "from " + step
	}
	if viaSSH {
		cause = "through SSH, " + cause
	}
	return what, cause
}
