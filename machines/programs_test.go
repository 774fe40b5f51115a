//go:build nightly

package machines_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// An upload sends a file of 3 MiB to $E, at $TO, which is empty or ends in a slash.
type upload struct{ program, line string }

var uploads = []upload{
	{"git", `git push "$E:${TO}repo.git" HEAD:refs/heads/$N`},
	{"rsync", `rsync -a data "$E:${TO}rsync$N"`},
	{"scp", `scp data "$E:${TO}scp$N"`},
	{"sftp", `echo "put data '${TO}sftp$N'" | sftp -b - $E`},
	{"restic", `export RESTIC_PASSWORD=x RESTIC_REPOSITORY="sftp:$E:${TO}restic$N"; restic init && restic backup data`},
}

// A damage is a trait of an engine, and what each upload gives against real
// OpenSSH on a real machine that has it: a status and a part of what it says.
type damage struct {
	trait    topology.Trait
	absolute bool
	statuses [5]int
	says     [5]string
}

var damages = []damage{
	{trait: topology.LoginNoise, statuses: [5]int{128, 2, 255, 255, 1}, says: [5]string{
		"bad line length character: hell", "is your shell clean?", "message too long 1751477356", "message too long 1751477356",
		"packet too long",
	}},
	{trait: topology.Banner, says: [5]string{"Authorised", "Authorised", "Authorised", "Authorised", "subprocess ssh: Authorised"}},
	{trait: topology.ShortPath, statuses: [5]int{128, 12}, says: [5]string{"git-receive-pack: command not found", "rsync: command not found"}},
	{trait: topology.SpacedPaths},
	{trait: topology.SpacedPaths, absolute: true},
	{trait: topology.SymlinkedPaths},
	{trait: topology.MissingHome, statuses: [5]int{128, 23, 1, 1, 1}, says: [5]string{
		"does not appear to be a git repository", "Permission denied (13)", "Permission denied", "Permission denied", "permission denied",
	}},
	{trait: topology.ReadOnlyHome, statuses: [5]int{1, 23, 1, 1, 1}, says: [5]string{
		"unable to create temporary object directory", "Read-only file system (30)", ": Failure", ": Failure", "SSH_FX_FAILURE",
	}},
	{trait: topology.FullHome, statuses: [5]int{1, 11, 1, 1, 1}, says: [5]string{
		"No space left on device", "", // rsync sometimes exits before its message has come
		"write remote", "write remote", "SSH_FX_FAILURE",
	}},
	{trait: topology.NoExecTmp},
	{trait: topology.StrictUmask},
	{trait: topology.OtherShell},
}

func TestNightlyRealProgramsOnDamagedMachines(t *testing.T) {
	for _, server := range []string{"builtin", "openssh"} {
		t.Run(server, func(t *testing.T) { checkUploads(t, server) })
	}
}

func checkUploads(t *testing.T, server string) {
	file := "networks: {default: {internal: true}}\nx-twomachine: {programs: [git, rsync], sshd: " + server + "}\nservices:\n" +
		"  surface: {x-twomachine: {programs: restic}}\n"
	for _, d := range damages {
		if !d.absolute {
			file += fmt.Sprintf("  %s: {x-twomachine: {role: engine, traits: %[1]s}}\n", d.trait)
		}
	}
	lab, err := connect(t).StartWith(t.Context(), plan(t, file), func(ctx context.Context, lab *machines.Lab) (err error) {
		for _, m := range lab.Machines()[1:] {
			for name, text := range map[string]string{"HEAD": "ref: refs/heads/main\n", "objects/.keep": "", "refs/.keep": ""} {
				err = errors.Join(err, m.WriteFile(ctx, "~/repo.git/"+name, []byte(text), 0o644))
			}
		}
		return err
	})
	must(t, err)
	t.Cleanup(func() { must(t, lab.Close()) })
	surface := lab.Machine("surface")
	sh(t, surface, "git init -q && head -c 3M /dev/urandom >data && git add data && "+
		"git -c user.name=me -c user.email=me@surface commit -qm data")
	sum := sh(t, surface, "sha256sum <data")
	for n, d := range damages {
		engine, to := lab.Machine(string(d.trait)), ""
		if d.absolute {
			to = engine.Home() + "/"
		}
		for i, u := range uploads {
			if d.trait == topology.FullHome { // so that it fills as the file arrives
				_, err := lab.Sweep(t.Context())
				must(t, err)
				sh(t, engine, "cd; rm -f .rsync* rsync* scp* sftp*; truncate -s 31M .twomachine-filler")
			}
			res, err := surface.Run(t.Context(), fmt.Sprintf("E=%s N=%d TO='%s'; %s", d.trait, n, to, u.line))
			if must(t, err); res.Status != d.statuses[i] || !strings.Contains(res.Stderr, d.says[i]) {
				t.Errorf("%s with %s: want status %d and %q, got %+v", u.program, d.trait, d.statuses[i], d.says[i], res)
			} else if res.Status == 0 && u.program != "git" && u.program != "restic" {
				prints(t, engine, fmt.Sprintf("sha256sum <~/%s%d", u.program, n), sum)
			}
		}
	}
}
