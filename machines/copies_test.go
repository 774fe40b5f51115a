package machines_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const mountsOfEveryKind = `
services:
  one:
    image: BUSYBOX
    command: [sleep, "1000"]
    network_mode: none
    volumes: ["./app:/app", "./init.sql:/init.sql:ro", "./out/new:/out", "./decoy:/decoy", "/run:/theirs:ro"]
    secrets: [{source: s, target: /app/password, uid: "7", mode: 0400}]
  two:
    image: BUSYBOX
    command: [sleep, "1000"]
    network_mode: none
    volumes: ["./alias:/sub:z", "./app/made/here:/made", "./out:/out"]
    security_opt: ["seccomp=profile.json"]
secrets: {s: {file: password}}
-- app/sub/tool --
#!/bin/sh
-- decoy/ours --
-- init.sql --
select 1
-- password --
hush
-- profile.json --
{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["sync"], "action": "SCMP_ACT_KILL"}]}
`

func projectWithMounts(t *testing.T) string {
	dir := labtest.Files(t, strings.ReplaceAll(mountsOfEveryKind, "BUSYBOX", labtest.BusyBox(t)))
	tool := filepath.Join(dir, "app/sub/tool")
	must(t, os.Chown(tool, 12, 34))
	must(t, os.Chmod(tool, 0o750|os.ModeSetgid))
	must(t, os.Link(tool, dir+"/app/hard"))
	must(t, os.Symlink("../../../../etc/passwd", dir+"/app/soft"))
	must(t, os.Symlink(dir+"/app/sub", dir+"/alias"))
	return dir
}

func wantNothingOwned(t *testing.T) {
	t.Helper()
	if left := labtest.OwnedBy(t, labtest.Client(t), os.Getpid()); len(left) > 0 {
		t.Errorf("the daemon still has %v", left)
	}
}

func TestMountsOnADaemonWithAnotherDisk(t *testing.T) {
	d := labtest.OwnDaemon(t)
	t.Setenv("DOCKER_HOST", d.Unix())
	dir := projectWithMounts(t)
	// Made within one tick of the kernel's clock, a folder would pass for ours.
	d.Shell("mkdir -p " + dir + "/decoy/theirs && touch -d 2000-01-01 " + dir + " " + dir + "/decoy")
	before := snapshot(t, dir)
	overSSH, env := d.SSH()
	hosts := map[string]string{"tcp": d.TCP(), "ssh": overSSH}
	if labtest.Nightly {
		hosts["unix"] = d.Unix()
	}
	for name, host := range hosts {
		t.Run(name, func(t *testing.T) {
			for _, variable := range env {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			t.Setenv("DOCKER_HOST", host)
			lab := start(t, planIn(t, dir))
			one, two := lab.Machine("one"), lab.Machine("two")
			prints(t, one, "cat /init.sql /app/password; ls /decoy; ls /theirs/daemon.json", "select 1\nhush\nours\n/theirs/daemon.json")
			prints(t, one, "stat -c '%a %u:%g %h' /app/sub/tool /app/password; readlink /app/soft",
				"2750 12:34 2\n400 7:0 1\n../../../../etc/passwd")
			denies(t, one, "echo >/init.sql", "Read-only")
			prints(t, one, "echo a >/app/sub/a; echo b >/app/made/here/b; echo c >/out/c; ls /app/sub", "a\ntool")
			prints(t, two, "cat /sub/a /made/b /out/new/c; rm /sub/a; sh -c sync 2>/dev/null || echo filtered", "a\nb\nc\nfiltered")
			warnings := lab.Warnings()
			contains(t, warnings.Error(), "compose.yaml:7:", "init.sql, so the lab mounts a copy, and writes to it do not come back",
				"new, so the lab mounts an empty folder")
			if len(warnings) != 7 {
				t.Errorf("want a warning for each bind but that of /run, got:\n%v", warnings)
			}
			must(t, lab.Close())
			wantNothingOwned(t)
		})
	}
	if after := snapshot(t, dir); !maps.Equal(before, after) {
		t.Errorf("the host's files were\n%q\nand are now\n%q", before, after)
	}
	if got := d.Shell("cd " + dir + " && find ."); got != ".\n./decoy\n./decoy/theirs\n" {
		t.Errorf("the daemon's host now has:\n%s", got)
	}
}

func TestADaemonOnThisDiskGetsRealBinds(t *testing.T) {
	dir := labtest.Files(t, "services:\n  one: {image: '"+labtest.BusyBox(t)+"', command: [sleep, '1000'], network_mode: none, "+
		"volumes: ['./in:/in', './new:/new']}\n-- in/x --\n")
	lab := start(t, planIn(t, dir))
	sh(t, lab.Machine("one"), "rm /in/x; touch /new/y")
	if files := snapshot(t, dir); len(lab.Warnings()) > 0 || files[dir+"/in/x"] != "" || files[dir+"/new/y"] == "" {
		t.Errorf("got the files %q and the warnings %v", files, lab.Warnings())
	}
}

func TestASourceThatNeitherHostHasIsRefused(t *testing.T) {
	fails(t, refuse(t.Context(), t, plan(t, "services:\n  one:\n    image: BUSYBOX\n"+
		"    volumes: [{type: bind, source: ../absent, target: /x, bind: {create_host_path: false}}]\n")),
		"compose.yaml:4:", "absent, which does not exist")
}

func TestCopiesGoWithAKilledOwner(t *testing.T) {
	const variable = "TWOMACHINE_TEST_PROJECT"
	if dir := os.Getenv(variable); dir != "" {
		start(t, planIn(t, dir))
		fmt.Println("started")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if !labtest.Nightly {
		t.Skip("nightly")
	}
	t.Setenv("DOCKER_HOST", labtest.OwnDaemon(t).TCP())
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+projectWithMounts(t))
	life, err := cmd.StdinPipe()
	must(t, err)
	defer life.Close()
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	contains(t, line, "started")
	client := labtest.Client(t)
	labtest.Await(t, "the lab to be removed", func() bool { return len(labtest.OwnedBy(t, client, cmd.Process.Pid)) == 0 })
	volumes, err := client.List(t.Context(), docker.LabLabel, docker.KindVolume)
	if err != nil || len(volumes) > 0 {
		t.Errorf("got the volumes %v, error %v", volumes, err)
	}
}
