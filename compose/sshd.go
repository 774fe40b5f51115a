package compose

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/topology"
)

// setServer chooses a machine's SSH server, and gives it the lines of sshd_config.
func (pl *planner) setServer(s *service, m *topology.Machine, all settings) {
	if m.Role != topology.Engine {
		for key, isSet := range map[string]bool{"sshd": s.own.sshd != "", "sshd_config": len(s.own.sshdConfig) > 0} {
			if isSet {
				s.warn(s.at(extensionKey, key), "move it to an engine", "%s is ignored on %s: only engines have an SSH server", key, s.name)
			}
		}
		return
	}
	server, lines := cmp.Or(s.own.sshd, all.sshd), s.own.sshdConfig
	if s.own.sshd == "" || s.own.sshd == "openssh" { // a service that chooses another server does without the shared lines
		lines = mergeLines(lines, all.sshdConfig)
	}
	if len(s.own.sshdConfig) > 0 && s.own.sshd == "" {
		server = "openssh"
	}
	if len(lines) > 0 && server != "" && server != "openssh" {
		pl.refuse(lines[0].Pos, "remove sshd_config, or sshd: "+server, "sshd_config is for sshd: openssh, and %s has sshd: %s", m.Name, server)
		return
	}
	m.SSHDConfig, m.OpenSSH, m.ImageSSHD = lines, server == "openssh" || len(lines) > 0, server == "image"
	if m.ImageSSHD && m.Image.IsBase() {
		pl.refuse(s.at(extensionKey, "sshd"), "give it an image or a build, or use sshd: openssh",
			"%s has sshd: image, but the base image has no SSH server", m.Name)
	}
	if !m.ImageSSHD {
		warnOfUnreadSettings(s, m)
		return
	}
	for i, f := range m.Files {
		if path.Clean(f.Target) == "/etc/ssh" { // a copy of a bind, in which sshd refuses host keys that others can read
			m.Files[i].Mode = 0o600
		}
	}
}

// mergeLines puts a service's own lines before the shared ones, so that they win, and the Match blocks of both at the end.
func mergeLines(own, shared []topology.SSHDLine) []topology.SSHDLine {
	firstMatch := func(lines []topology.SSHDLine) int {
		isMatch := func(line topology.SSHDLine) bool { return strings.EqualFold(strings.Fields(line.Text)[0], "match") }
		return slices.IndexFunc(append(slices.Clip(lines), topology.SSHDLine{Text: "Match"}), isMatch)
	}
	i, j := firstMatch(own), firstMatch(shared)
	return slices.Concat(own[:i], shared[:j], own[i:], shared[j:])
}

// warnOfUnreadSettings names each mount and config that holds settings for an SSH server.
func warnOfUnreadSettings(s *service, m *topology.Machine) {
	const stock = "/etc/ssh/sshd_config"
	check := func(source, target string, pos topology.Pos) {
		if _, err := os.Stat(filepath.Join(source, "sshd_config")); filepath.IsAbs(source) && err == nil {
			target = path.Join(target, "sshd_config")
		}
		if target = path.Clean(target); target == stock || strings.HasPrefix(target+"/", stock+".d/") {
			s.warn(pos, "give the lines under x-twomachine: {sshd_config: [...]}, or set sshd: image if they are for the image's own server",
				"the lab's SSH server on %s does not read %s", s.name, target)
		}
	}
	for _, mount := range m.Mounts {
		check(mount.Source, mount.Target, mount.Pos)
	}
	for _, f := range m.Files {
		check(f.Source, f.Target, f.Pos)
	}
}

// addSSHDLines takes an item of sshd_config, which may be a block of several lines.
func (x *settingsReader) addSSHDLines(item *node) {
	for line := range strings.Lines(item.text()) {
		if line = strings.TrimSpace(line); line != "" {
			x.sshdConfig = append(x.sshdConfig, topology.SSHDLine{Text: line, Pos: x.shown(item.pos)})
		}
	}
}
