//go:build linux

package disk_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/disk"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/internal/text/shell"
)

var must = labtest.Must

func take(t *testing.T, root string, save ...string) *disk.Snapshot {
	s, err := disk.Take([]disk.Mount{{Path: root, Writable: true}}, save, 100)
	must(t, err)
	return s
}

func TestRestore(t *testing.T) {
	for line, want := range map[string]string{
		"mkdir -p d/new/deep; touch new d/new/deep/f; ln -s $PWD/d link; chmod 700 d": "",
		"echo more >>saved":                                 "",
		"rm saved; ln -s d/file saved":                      "",
		"rm saved; mkdir -p saved/deep":                     "",
		"cat d/file":                                        "",
		"cp -p d/file t; echo x >d/file; touch -r t d/file": "/d/file was changed",
		"chmod 600 d/file; chmod 644 d/file":                "/d/file was changed",
		"mv d/file t; mv t d/file":                          "/d/file was changed",
		"ln d/file t":                                       "/d/file was changed",
		"cp -p d/file t; mv t d/file":                       "/d/file was changed",
		"rm d/file":                                         "/d/file was removed",
		"mv d e; ln -s e d":                                 "/d was changed",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			root := labtest.Files(t, "-- d/file --\na\n-- saved --\nb\n")
			look := "cd " + shell.Join([]string{root}) + "; find . -printf '%p %M %T@\\n' | sort; cat saved d/file"
			before, snapshot := labtest.Output(t, "sh", "-c", look), take(t, root, root+"/saved")
			for range 2 { // a snapshot serves any number of times
				labtest.Output(t, "sh", "-ec", `cd "$0"; `+line, root)
				if want != "" {
					labtest.Fails(t, snapshot.Restore(), root+want)
					return
				}
				must(t, snapshot.Restore())
				if after := labtest.Output(t, "sh", "-c", look); after != before {
					t.Errorf("it was\n%sand is\n%s", before, after)
				}
			}
		})
	}
}

func TestTooManyFilesAreRefused(t *testing.T) {
	_, err := disk.Take([]disk.Mount{{Path: labtest.Files(t, "-- a --\n-- b --\n"), Writable: true}}, nil, 2)
	labtest.Fails(t, err, "more than 2 files")
}

// The test runs itself again in a mount namespace of its own, where it binds a folder of the same device.
func TestRemovalStopsAtABindOfTheSameDevice(t *testing.T) {
	if os.Getenv("IN_NAMESPACE") == "" {
		cmd := exec.Command(labtest.Program(t, "unshare"), "--map-root-user", "--mount", os.Args[0], "-test.run", t.Name())
		cmd.Env = append(os.Environ(), "IN_NAMESPACE=1")
		if out, err := cmd.CombinedOutput(); bytes.HasPrefix(out, []byte("unshare:")) {
			labtest.Unavailable(t, string(out))
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	top := labtest.Files(t, "-- host/kept --\n-- volume/old --\n")
	volume, bind := top+"/volume", top+"/volume/sub/bind"
	snapshot := take(t, volume)
	must(t, errors.Join(os.MkdirAll(bind, 0o755), unix.Mount(top+"/host", bind, "", unix.MS_BIND, "")))
	defer func() { must(t, unix.Unmount(bind, 0)) }()
	labtest.Fails(t, snapshot.Restore(), "/volume/sub cannot be restored", "busy")
	dir, err := os.Open(volume)
	must(t, err)
	defer dir.Close()
	disk.Empty(dir)
	if left := labtest.Output(t, "find", volume, "-type", "f"); left != bind+"/kept\n" {
		t.Errorf("the volume has %q", left)
	}
}

func TestParseMounts(t *testing.T) {
	got := disk.ParseMounts(`1 0 0:1 / / rw,relatime - overlay overlay rw
2 1 0:2 / /proc rw - proc proc rw
3 1 0:3 / /a\040b\134 rw shared:1 - ext4 /dev/a rw
4 1 0:4 / /system rw - ext4 /dev/a rw
5 4 0:5 / /system ro - tmpfs tmpfs rw
`)
	want := []disk.Mount{
		{Path: "/", Type: "overlay", Writable: true}, {Path: "/proc", Type: "proc"},
		{Path: `/a b\`, Type: "ext4", Writable: true}, {Path: "/system", Type: "tmpfs"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
