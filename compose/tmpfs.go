package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// tmpfsFlags are the options with no value that the daemon takes.
var tmpfsFlags = strings.Fields(`defaults ro rw suid nosuid dev nodev exec noexec sync async dirsync remount mand nomand
	atime noatime diratime nodiratime relatime norelatime strictatime nostrictatime
	bind rbind unbindable runbindable private rprivate shared rshared slave rslave`)

var tmpfsCount = regexp.MustCompile(`(?i)^\d+[kmgtpe]?$`)

// tmpfsSettings are the options with a value.
var tmpfsSettings = map[string]struct {
	form    *regexp.Regexp
	example string
}{
	"size":      {regexp.MustCompile(`(?i)^\d+[kmgtpe]?%?$`), "64m"},
	"mode":      {regexp.MustCompile(`^[0-7]+$`), "1777"},
	"uid":       {regexp.MustCompile(`^\d+$`), "1000"},
	"gid":       {regexp.MustCompile(`^\d+$`), "1000"},
	"nr_inodes": {tmpfsCount, "10k"},
	"nr_blocks": {tmpfsCount, "10k"},
	"mpol":      {regexp.MustCompile(`.`), "local"},
}

func (s *service) checkTmpfsOption(option string, pos topology.Pos) {
	name, value, _ := strings.Cut(option, "=")
	switch setting, known := tmpfsSettings[name]; {
	case slices.Contains(tmpfsFlags, option):
	case slices.Contains(tmpfsFlags, name):
		s.refuse(pos, "write "+name+" alone", "the tmpfs option %s takes no value", name)
	case !known:
		s.refuse(pos,
			suggest(name, append(sortedKeys(tmpfsSettings), tmpfsFlags...), "use size=, mode=, uid=, gid=, or a flag such as exec or ro"),
			"unknown tmpfs option %q", name)
	case !setting.form.MatchString(value):
		s.refuse(pos, "write a value such as "+name+"="+setting.example, "the tmpfs option %s cannot be %q", name, value)
	}
}
