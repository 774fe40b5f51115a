//go:build linux

package agent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// An sshdConfig is the lines of a configuration of OpenSSH's server.
type sshdConfig struct {
	lines []string
	// given holds, by the number of a line, its index among the settings that the user gave.
	given map[int]int
}

// keyword returns the setting that a line is about, in lower case. That of a subsystem includes its name.
func keyword(line string) string {
	words := append(strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return unicode.IsSpace(r) || r == '=' }), "", "")
	if words[0] == "subsystem" {
		return words[0] + " " + words[1]
	}
	return words[0]
}

// mergeSettings lets the user's lines win over the lab's. sshd takes the first value of most settings, so they come
// first, except for Match blocks, which take in every line that follows. Ports and subsystems add
// up instead, so the lab's line is left out. The variables of SetEnv are the machine's own, and are kept after the user's.
func mergeSettings(given, own []string) sshdConfig {
	firstMatch := slices.IndexFunc(given, func(line string) bool { return keyword(line) == "match" })
	if firstMatch < 0 {
		firstMatch = len(given)
	}
	given = slices.Clone(given)
	var kept []string
	for _, line := range own {
		i := slices.IndexFunc(given[:firstMatch], func(other string) bool { return keyword(other) == keyword(line) })
		switch key := keyword(line); {
		case i >= 0 && key == "setenv":
			given[i] += strings.TrimPrefix(line, "SetEnv")
		case i >= 0 && key == "acceptenv":
			kept = append(kept, "AcceptEnv "+wire.ExecIDVariable)
		case i < 0 || key != "port" && key != "subsystem sftp":
			kept = append(kept, line)
		}
	}
	own = kept
	c := sshdConfig{lines: slices.Concat(given[:firstMatch], own, given[firstMatch:]), given: map[int]int{}}
	for i := range given {
		if i < firstMatch {
			c.given[i+1] = i
		} else {
			c.given[i+1+len(own)] = i
		}
	}
	return c
}

// complaints finds what sshd has said of the user's lines in its log.
func (c sshdConfig) complaints(log string) (found []wire.Complaint) {
	for _, match := range regexp.MustCompile(`sshd_config:? line (\d+): ([^\r\n]*)`).FindAllStringSubmatch(log, -1) {
		number, _ := strconv.Atoi(match[1])
		index, isGiven := c.given[number]
		if complaint := (wire.Complaint{Setting: index, Text: match[2]}); isGiven && !slices.Contains(found, complaint) {
			found = append(found, complaint)
		}
	}
	return found
}
