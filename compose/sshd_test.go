package compose_test

import (
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestMistakesAboutServers(t *testing.T) {
	for engine, want := range map[string]string{
		"x-twomachine: {sshd: builtin, sshd_config: MaxSessions 1}":         "sshd_config is for sshd: openssh, and engine has sshd: builtin",
		"image: a, x-twomachine: {sshd: image, sshd_config: MaxSessions 1}": "engine has sshd: image",
		"x-twomachine: {sshd_config: [{MaxSessions: 1}]}":                   "sshd_config must be a list of strings",
		"user: root, x-twomachine: {traits: sudo}":                          "its user is root",
		"x-twomachine: {traits: other-port, sshd_config: Port 2200}":        `conflicts with "Port 2200"`,
		"x-twomachine: {traits: one-session, sshd_config: maxsessions=2}":   `conflicts with "maxsessions=2"`,
		"x-twomachine: {sshd: image}":                                       "the base image has no SSH server",
		"image: a, x-twomachine: {sshd: image, traits: no-sftp}":            "the lab does not change that server",
		"x-twomachine: {traits: [sftp-only, no-sftp]}":                      "cannot have no-sftp: it conflicts with sftp-only",
		"x-twomachine: {traits: [sudo, sudo-password]}":                     "cannot have sudo-password: it conflicts with sudo",
		"x-twomachine: {traits: [changed-host-key, unknown-host-key]}":      "it conflicts with changed-host-key",
		"x-twomachine: {traits: [home-keys, missing-home]}":                 "it conflicts with home-keys",
	} {
		_, err := compose.Load(t.Context(), compose.Options{Dir: labtest.Files(t, "services:\n  engine: {"+engine+"}")})
		labtest.Fails(t, err, "compose.yaml:2:", want)
	}
}

func TestSettingsThatNoServerReads(t *testing.T) {
	for engine, want := range map[string]string{
		"volumes: [./ssh:/etc/ssh/sshd_config.d]":                   "does not read /etc/ssh/sshd_config.d",
		"volumes: [./ssh:/etc/ssh]":                                 "does not read /etc/ssh/sshd_config",
		"configs: [{source: c, target: /etc/ssh/sshd_config}]":      "x-twomachine: {sshd_config: [...]}",
		"x-twomachine: {role: surface, sshd_config: MaxSessions 1}": "sshd_config is ignored",
	} {
		dir := labtest.Files(t, "services: {box: {x-twomachine: {role: engine}}, engine: {"+engine+"}}\n"+
			"configs: {c: {content: x}}\n-- ssh/sshd_config --\n")
		plan, err := compose.Load(t.Context(), compose.Options{Dir: dir})
		labtest.Must(t, err)
		labtest.Contains(t, plan.Warnings.Error(), want)
	}
}
