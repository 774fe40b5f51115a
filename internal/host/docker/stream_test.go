package docker

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/docker/docker/pkg/stdcopy"
)

func frame(kind stdcopy.StdType, text string) string {
	var framed strings.Builder
	_, _ = io.WriteString(stdcopy.NewStdWriter(&framed, kind), text) // a Builder takes every write
	return framed.String()
}

func TestFramesAreTakenApart(t *testing.T) {
	one, two := frame(stdcopy.Stdout, "one"), frame(stdcopy.Stdout, "two")
	for name, c := range map[string]struct{ frames, stdout, stderr, failure string }{
		"mixed": {
			frames: frame(stdcopy.Stderr, "a") + one + frame(stdcopy.Stderr, "b") + frame(stdcopy.Stdout, "") + two, stdout: "onetwo", stderr: "ab",
		},
		"cut in a head":  {frames: one + two[:3], stdout: "one"},
		"cut in a body":  {frames: one + two[:9], stdout: "onet"},
		"daemon's error": {frames: one + frame(stdcopy.Systemerr, "no space") + two, stdout: "one", failure: "no space"},
		"not framed":     {frames: "HTTP/1.1 500", failure: "unknown type 72"},
	} {
		var stderr strings.Builder
		stdout, err := io.ReadAll(newFrameReader(iotest.OneByteReader(strings.NewReader(c.frames)), &stderr))
		if string(stdout) != c.stdout || stderr.String() != c.stderr ||
			(err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got stdout %q, stderr %q, error %v", name, stdout, &stderr, err)
		}
	}
}

func TestEarlyStderrNeedsNoRead(t *testing.T) {
	const why = "exec format error"
	var stderr strings.Builder
	<-newFrameReader(strings.NewReader(frame(stdcopy.Stderr, why)), &stderr).begun
	if stderr.String() != why {
		t.Errorf("got %q", &stderr)
	}
}
