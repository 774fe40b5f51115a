package labtest

import (
	"os/exec"
	"testing"
)

// Output runs a program of the host, which must exit 0, and returns all that it printed.
func Output(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}
