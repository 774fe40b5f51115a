package machines_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestFiles(t *testing.T) {
	t.Parallel()
	lab := start(t, plan(t, pair))
	surface, engine, ctx := lab.Machine("surface"), lab.Machine("engine"), t.Context()

	t.Run("a file is the user's", func(t *testing.T) {
		const name = "new dir/it's \xff$(odd)"
		must(t, surface.WriteFile(ctx, "~/"+name, []byte("text"), 0o640))
		prints(t, surface, "stat -c '%U %a' ~/new* ~/new*/*", "surface-user 755\nsurface-user 640")
		if data, err := surface.ReadFile(ctx, "/opt/surface-home/"+name); string(data) != "text" || err != nil {
			t.Errorf("read %q, error %v", data, err)
		}
	})
	t.Run("a tree goes from the host across both and back", func(t *testing.T) {
		source, back := labtest.Files(t, "-- tree/sub/run --\n#!/bin/sh\necho ran\n"), filepath.Join(t.TempDir(), "a", "back")
		must(t, os.Symlink("sub/run", filepath.Join(source, "tree/link")))
		must(t, surface.Upload(ctx, filepath.Join(source, "tree"), "."))
		must(t, surface.Copy(ctx, "tree", engine, "~/inbox/"))
		prints(t, engine, "~/inbox/tree/link; stat -c %U ~/inbox/tree/sub/run", "ran\nengine-user")
		must(t, engine.Download(ctx, "~/inbox/tree", back))
		labtest.Output(t, "diff", "-r", "--no-dereference", filepath.Join(source, "tree"), back)
		fails(t, surface.Copy(ctx, "tree", surface, "tree/sub"), "into itself")
	})
	t.Run("a missing source makes nothing", func(t *testing.T) {
		_, readErr := surface.ReadFile(ctx, "absent")
		_, listErr := surface.List(ctx, "absent")
		host := t.TempDir()
		for _, err := range []error{
			readErr, listErr, surface.Copy(ctx, "absent", engine, "made/x"),
			surface.Download(ctx, "absent", host+"/made/x"), engine.Upload(ctx, host+"/absent", "made/x"),
		} {
			if fails(t, err, "absent"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v is not fs.ErrNotExist", err)
			}
		}
		denies(t, engine, "ls made", "No such file")
		if entries, _ := os.ReadDir(host); len(entries) > 0 {
			t.Errorf("made %v on the host", entries)
		}
	})
	t.Run("what would never end is refused", func(t *testing.T) {
		sh(t, surface, "mkfifo pipe")
		for _, name := range []string{"pipe", "/dev/zero", "~"} {
			_, err := surface.ReadFile(ctx, name)
			fails(t, err, "on surface: ", "is not a regular file")
		}
	})
}

// The daemon sees a file, a link and, since /tmp is a tmpfs, nothing.
func TestLargeFilesComeOutWhole(t *testing.T) {
	t.Parallel()
	m := start(t, plan(t, "services: {surface: {network_mode: none}}")).Machine("surface")
	sh(t, m, "{ head -c 33M /dev/zero; echo end; } >large; chmod 640 large; ln -s large link; cp -p large /tmp/large")
	want := sh(t, m, "cksum <large; stat -c '%a %Y' large")
	for _, name := range []string{"large", "link", "/tmp/large"} {
		dest := t.TempDir() + "/copy"
		must(t, m.Download(t.Context(), name, dest))
		if got := labtest.Output(t, "sh", "-c", `cksum <"$0"; stat -c '%a %Y' "$0"`, dest); strings.TrimSpace(got) != want {
			t.Errorf("%s came out as %q, not %q", name, got, want)
		}
	}
}
