package machines_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			data, readErr := os.ReadFile(name)
			info, statErr := d.Info()
			must(t, readErr)
			must(t, statErr)
			files[name] = info.Mode().String() + string(data)
		}
		return err
	}))
	return files
}

func TestALabChangesNoFileOfTheHost(t *testing.T) {
	dir := labtest.Files(t, strings.ReplaceAll(`
services:
  surface:
    volumes: ["./ssh:/etc/ssh", "data:/data"]
  engine:
    image: BUSYBOX
    volumes: ["./passwd:/etc/passwd", "./ssh/ssh_config:/etc/ssh/ssh_config:ro", "./app:/app", "./app:/fixed:ro", "data:/data"]
    configs: [{source: c, target: /app/settings}, {source: c, target: /fixed/settings}, {source: script, target: /run.sh}]
    secrets: [{source: s, target: /data/password}]
volumes: {data: {}}
configs: {c: {content: for the test}, script: {file: run.sh}}
secrets: {s: {file: password}}
-- app/settings --
the user's own
-- ssh/ssh_config --
ConnectionAttempts 7
-- passwd --
root:x:0:0::/root:/bin/sh
mounted:x:77:77::/:/bin/sh
-- password --
hush
-- run.sh --
#!/bin/sh
echo it runs
`, "BUSYBOX", labtest.BusyBox(t)))
	before := snapshot(t, dir)
	plan := planIn(t, dir)
	contains(t, plan.Warnings.Error(), "compose.yaml:4:", "/etc/ssh is copied to surface")
	lab := start(t, plan)
	prints(t, lab.Machine("engine"), "cat /app/settings /fixed/settings /data/password; id -u mounted; /run.sh",
		"for the testfor the testhush\n77\nit runs")
	prints(t, lab.Machine("surface"), "cat /data/password; ssh -G engine | grep attempts; ssh engine whoami",
		"connectionattempts 7\nengine-user")
	must(t, lab.Close())
	if after := snapshot(t, dir); !maps.Equal(before, after) {
		t.Errorf("the host's files were\n%q\nand are now\n%q", before, after)
	}
}

func TestAMountOverWhatALabWritesIsRefused(t *testing.T) {
	fails(t, refuse(t.Context(), t, plan(t, "services:\n  surface:\n    volumes: ['./etc:/etc']\n-- etc/passwd --\n")),
		"compose.yaml:3:", "a lab has to write /etc/passwd on surface", "fix: mount it elsewhere")
}
