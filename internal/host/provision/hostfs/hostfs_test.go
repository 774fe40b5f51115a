package hostfs

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestGlibcReadsOurLoaderCache(t *testing.T) {
	// The greatest first, with numbers by their value and after letters.
	names := []string{"libz.so.1", "libpcre2-8.so.0", "libpcreposix.so.3", "libc.so.10", "libc.so.6", "libc.so"}
	paths := map[string]string{}
	for _, name := range names {
		paths[name] = "/kit/" + name
	}
	dir := dockertest.Folder(t, map[string]string{"cache": string(makeLoaderCache(paths))})
	out, err := exec.Command(labtest.Program(t, "/sbin/ldconfig"), "-p", "-C", dir+"/cache").CombinedOutput()
	var got []string
	for line := range strings.Lines(string(out)) {
		if _, name, ok := strings.Cut(strings.TrimSpace(line), " => /kit/"); ok {
			got = append(got, name)
		}
	}
	if err != nil || !slices.Equal(got, names) {
		t.Errorf("ldconfig: %v\n%s\nwant %q", err, out, names)
	}
}

func TestTheBaseHoldsNoSettingsOfTheHost(t *testing.T) {
	labtest.Program(t, "ssh")
	base, err := Base()
	if err != nil {
		t.Fatal(err)
	}
	for name, e := range base.entries {
		if top, _, _ := strings.Cut(name[1:], "/"); e.source != "" && top != "usr" {
			t.Errorf("%s is the host's %s", name, e.source)
		}
	}
	for _, name := range essential {
		if !base.has("usr/bin/" + name) {
			t.Errorf("it lacks %s", name)
		}
	}
}

func TestAPatchChangesOnlyTheCopy(t *testing.T) {
	file := filepath.Join(dockertest.Folder(t, map[string]string{"file": "0123456789"}), "file")
	b := newBundle()
	b.add("file", entry{source: file, patch: patch{3, []byte("abc")}})
	var archive bytes.Buffer
	if err := b.Write(tar.NewWriter(&archive)); err != nil {
		t.Fatal(err)
	}
	if original, _ := os.ReadFile(file); string(original) != "0123456789" || !bytes.HasSuffix(archive.Bytes(), []byte("\x00012abc6789")) {
		t.Errorf("the file holds %q and the archive ends in %q", original, archive.Bytes()[512:])
	}
}

func TestHelperFolders(t *testing.T) {
	prefix := dockertest.Folder(t, map[string]string{"lib/tool-core/x": "", "share/tool/x": "", "lib/tool3.1/x": "", "lib/other/x": ""})
	for file, want := range map[string][]string{
		prefix + "/bin/tool3.1":                {prefix + "/lib/tool3.1", prefix + "/lib/tool-core", prefix + "/share/tool"},
		prefix + "/scripts/tool":               nil,
		"/n/node_modules/tool/bin/cli.js":      {"/n/node_modules/tool"},
		"/n/node_modules/@org/tool/bin/cli.js": {"/n/node_modules/@org/tool"},
	} {
		if got := helperFolders("tool", file); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
