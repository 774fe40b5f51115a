//go:build unix

package filetree_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/filetree"
)

func TestACutStreamIsRefused(t *testing.T) {
	const padding = 1024 // tar's own end, which follows the trailer
	dir := t.TempDir()
	put(t, dir+"/sub/a", strings.Repeat("a", 700))
	put(t, dir+"/"+strings.Repeat("long", 40), "b")
	for _, root := range []string{dir, dir + "/sub/a"} {
		whole, dest := pack(t, root).Bytes(), t.TempDir()+"/to"
		for size := 0; size < len(whole)-padding; size += 64 {
			if err := filetree.Unpack(bytes.NewReader(whole[:size]), dest, nil); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d bytes of %d: %v, want an unexpected EOF", size, len(whole), err)
			}
		}
	}
}

func folder(name string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o777}
}

func file(name string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o777}
}

func link(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func TestNothingOutsideTheDestinationChanges(t *testing.T) {
	const escapes, badStart = "path escapes from parent", "the stream does not begin with a file or folder"
	dir := t.TempDir()
	outside, dest := dir+"/outside", dir+"/to"
	put(t, outside+"/file", "precious")
	before := describe(t, outside)
	for _, c := range []struct {
		name    string
		members []tar.Header
		want    string
	}{
		{"dots", []tar.Header{folder("."), file("../outside/file")}, escapes},
		{"an absolute name", []tar.Header{folder("."), file(outside + "/new")}, escapes},
		{"a file through a link", []tar.Header{folder("."), link("l", "../outside"), file("l/file")}, escapes},
		{"a folder through a link", []tar.Header{folder("."), link("l", outside), folder("l/new")}, escapes},
		{"a folder's mode through a link", []tar.Header{folder("."), link("l", outside), folder("l")}, escapes},
		{"a file over a link", []tar.Header{folder("."), link("l", outside+"/file"), file("l")}, "<nil>"},
		{
			"a hard link", []tar.Header{folder("."), {Name: "h", Typeflag: tar.TypeLink, Linkname: outside + "/file"}},
			"h is not a file, a folder or a symbolic link",
		},
		{"dots after a folder", []tar.Header{folder("."), folder("d"), file("d/../../outside/file")}, escapes},
		{"dots through a link that stays inside", []tar.Header{folder("."), link("l", "."), link("m", "l/.."), file("m/outside/file")}, escapes},
		{"a link through a link", []tar.Header{folder("."), link("l", outside), link("l/file", "x")}, escapes},
		{"a neighbour of one file", []tar.Header{file("."), file("outside/file")}, "the stream has more entries after a single file"},
		{"a link as the root", []tar.Header{link(".", outside), file("file")}, badStart},
		{"another root", []tar.Header{file("outside/file")}, badStart},
		{"no root", nil, badStart},
	} {
		var stream bytes.Buffer
		tw := tar.NewWriter(&stream)
		for _, h := range append(c.members, folder("/end")) {
			must(t, tw.WriteHeader(&h))
		}
		must(t, tw.Close())
		if err := filetree.Unpack(&stream, dest, nil); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v, want %s", c.name, err, c.want)
		}
		wantSame(t, describe(t, outside), before)
		must(t, os.RemoveAll(dest))
	}
}

func TestAFileIsReplacedAndNotWrittenThroughAHardLink(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/outside/file", "precious")
	put(t, dir+"/from/file", "new")
	must(t, errors.Join(os.Mkdir(dir+"/to", 0o755), os.Link(dir+"/outside/file", dir+"/to/file")))
	before := describe(t, dir+"/outside")
	must(t, filetree.Unpack(pack(t, dir+"/from"), dir+"/to", nil))
	wantSame(t, describe(t, dir+"/outside"), before)
}

// FuzzUnpack turns each line into a tar member with a type, name and target, since few mutations of raw bytes would
// pass tar's checksums. An absolute name starts at the destination's parent.
func FuzzUnpack(f *testing.F) {
	f.Add("5 d\n2 d/l ../../outside\n0 d/l/file")
	f.Add("2 l /outside\n5 l\n0 /outside/file\n1 h ../outside/file\n0 h")
	f.Fuzz(func(t *testing.T, members string) {
		const depth = 6
		if strings.Count(members, "..") > depth {
			return
		}
		dir := t.TempDir() + strings.Repeat("/up", depth)
		put(t, dir+"/outside/file", "precious")
		before := describe(t, dir+"/outside")
		var stream bytes.Buffer
		tw := tar.NewWriter(&stream)
		must(t, tw.WriteHeader(new(folder("."))))
		for line := range strings.Lines(members) {
			words := append(strings.Fields(line), "0", "a", "b")
			for i, word := range words {
				if word[0] == '/' {
					words[i] = dir + word
				}
			}
			if tw.WriteHeader(&tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o777}) != nil {
				return
			}
		}
		must(t, errors.Join(tw.WriteHeader(new(folder("/end"))), tw.Close()))
		_ = filetree.Unpack(&stream, dir+"/to", nil) // many are refused
		wantSame(t, describe(t, dir+"/outside"), before)
		if beside, _ := os.ReadDir(dir); len(beside) != 2 {
			t.Errorf("beside the destination are %v", beside)
		}
	})
}
