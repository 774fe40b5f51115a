//go:build linux

package disk

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Mount is one of a machine's file systems.
type Mount struct {
	Path, Type string
	// Writable is false for one that is read-only, and for the kernel's own below /proc and /sys.
	Writable bool
}

// ParseMounts reads the text of /proc/self/mountinfo. Of several mounts at one path it returns the last, which hides the others.
func ParseMounts(mountinfo string) (mounts []Mount) {
	const pathField, optionsField = 4, 5
	escape := regexp.MustCompile(`\\[0-3][0-7]{2}`)
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		fields := strings.Split(before, " ")
		if len(fields) <= optionsField {
			continue
		}
		m := Mount{Path: escape.ReplaceAllStringFunc(fields[pathField], func(octal string) string {
			b, _ := strconv.ParseUint(octal[1:], 8, 8) // the pattern allows nothing else
			return string([]byte{byte(b)})
		})}
		m.Type, _, _ = strings.Cut(after, " ")
		isKernels := strings.HasPrefix(m.Path+"/", "/proc/") || strings.HasPrefix(m.Path+"/", "/sys/")
		m.Writable = strings.HasPrefix(fields[optionsField], "rw") && !isKernels
		mounts = append(slices.DeleteFunc(mounts, func(hidden Mount) bool { return hidden.Path == m.Path }), m)
	}
	return mounts
}
