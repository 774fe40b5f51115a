package labtest

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/host/docker"
)

// BusyBox returns the name of an image that has Debian's static BusyBox and a
// user called app. It stays in the daemon's cache, which prune --cache empties.
func BusyBox(t testing.TB) string {
	t.Helper()
	const name = docker.Prefix + "test-busybox:1"
	client := Client(t)
	if _, found, err := client.Image(t.Context(), name); found && err == nil {
		return name
	}
	root := Files(t, `-- etc/passwd --
root:x:0:0:root:/root:/bin/sh
app:x:1000:1000::/home/app:/bin/sh
-- etc/group --
root:x:0:
app:x:1000:
`)
	program := Program(t, "busybox")
	binary, err := os.ReadFile(program)
	Must(t, err)
	Write(t, filepath.Join(root, "bin/busybox"), binary)
	for applet := range strings.FieldsSeq(Output(t, program, "--list")) {
		if applet != "busybox" {
			Must(t, os.Symlink("busybox", filepath.Join(root, "bin", applet)))
		}
	}
	Load(t, client, name, root)
	return name
}

// Load makes a cached image of a folder, with a /tmp that anyone can write.
func Load(t testing.TB, client *docker.Client, name, root string) {
	t.Helper()
	Must(t, client.LoadImage(t.Context(), name, map[string]string{docker.CacheLabel: "test"}, func(tw *tar.Writer) error {
		if err := tw.WriteHeader(&tar.Header{Name: "tmp", Typeflag: tar.TypeDir, Mode: 0o1777}); err != nil {
			return err
		}
		return filetree.Walk(root, func(rel, path string, info os.FileInfo) error {
			if rel == "." || rel == "tmp" {
				return nil
			}
			return filetree.Add(tw, rel, path, info)
		})
	}))
}
