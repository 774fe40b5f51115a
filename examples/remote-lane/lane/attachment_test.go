package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// stored returns the path of the engine's one attachment whose name fits a pattern.
func (r *rig) stored(pattern string) string {
	r.t.Helper()
	found, _ := filepath.Glob(r.home + "/.lane/attachments/*/" + pattern)
	if len(found) != 1 {
		r.t.Fatalf("the engine has %q, want one file", found)
	}
	return found[0]
}

func TestAttachmentsGoWithTheNextMessageAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	files := map[string]string{"a photo.png": "\x89PNG\r\n\x00\xff", "empty": ""}
	for name, data := range files {
		put(t, r.surface+"/in/"+name, data)
	}
	j := r.start("/attach in/a photo.png\n/attach  ~/in/empty\n/attach in/empty\nPROBE-ECHO one\nPROBE-ECHO two\n", "chat", "--host", "engine")
	j.wait(0)
	want := fmt.Sprintf("STUB-REPLY: PROBE-ECHO one\nAttached file: %q\nAttached file: %q\nSTUB-REPLY: PROBE-ECHO two\n",
		r.stored("a photo.png"), r.stored("empty"))
	if got := j.stdout.String(); got != want {
		t.Errorf("stdout is %q, want %q", got, want)
	}
	for name, data := range files {
		if got := get(t, r.stored(name)); got != data {
			t.Errorf("%s holds %q, want %q", name, got, data)
		}
		wantText(t, j.stderr.String(), "attached "+name+" as engine:"+r.stored(name))
	}
}

func TestAFileNameIsKeptAndShownSafely(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const name = "a\x1b]0;title\a\xff.txt"
	put(t, r.surface+"/"+name, "text")
	j := r.start("/attach "+name+"\nPROBE-ECHO\n", "chat", "--host", "engine")
	j.wait(0)
	wantText(t, r.model.Requests()[0].Text, strconv.Quote(filepath.Dir(r.stored("*.txt"))+"/"+name))
	wantText(t, j.stderr.String(), `attached a\x1b]0;title\x07\xff.txt as`)
	wantCount(t, j.stderr.String(), "\x1b", 0)
}

func TestAFailedAttachmentDoesNotEndTheChat(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	put(t, r.surface+"/huge", "")
	must(t, os.Truncate(r.surface+"/huge", maxAttachment+1))
	put(t, r.surface+"/fine", "text")
	put(t, r.home+"/.lane/attachments", "a file in the folder's place")
	j := r.start("/attach\n/attach absent\n/attach .\n/attach huge\n/attach fine\n/attached PROBE-ECHO\n", "chat", "--host", "engine")
	j.wantFailure("5 of the lines of input failed")
	for _, want := range []string{
		"cannot attach: name a file",
		"cannot attach: open absent: no such file or directory",
		"cannot attach: . is not a regular file",
		"cannot attach: huge is larger than 16 MiB",
		"engine: keeping the attachment: mkdir",
	} {
		wantText(t, j.stderr.String(), want)
	}
	wantText(t, j.stdout.String(), "STUB-REPLY: /attached PROBE-ECHO\n")
	wantCount(t, j.stdout.String(), "Attached file", 0)
}

func TestFilesOfOneNameAreBothKept(t *testing.T) {
	t.Parallel()
	home, paths := t.TempDir(), map[string]string{}
	for _, data := range []string{"one", "two"} {
		path, err := (&attachment{Name: "notes", Data: []byte(data)}).store(home)
		must(t, err)
		paths[data] = path
	}
	for data, path := range paths {
		wantText(t, get(t, path), data)
	}
}

func TestAnAttachmentsNameIsNotAPath(t *testing.T) {
	t.Parallel()
	for _, name := range []filePath{"", ".", "..", "../up", "a/b", "/top"} {
		_, err := (&attachment{Name: name}).store(t.TempDir())
		wantText(t, fmt.Sprint(err), "is not the name of a file")
	}
}
