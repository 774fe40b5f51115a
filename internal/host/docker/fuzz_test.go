package docker_test

import (
	"bytes"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
)

// Nothing is shown that the daemon did not send.
func FuzzBuildKitStatus(f *testing.F) {
	f.Add([]byte("\x0a\x10\x1a\x0c[1/2] RUN ls\x2a\x00\x1a\x06\x22\x04text"))
	f.Fuzz(func(t *testing.T, status []byte) {
		log := docker.FollowTrace(status, func(step string) {
			if !bytes.Contains(status, []byte(step)) {
				t.Errorf("the step %q is made up", step)
			}
		})
		if len(log) > len(status) {
			t.Errorf("%d bytes gave the log %q", len(status), log)
		}
	})
}
