package verbs

import (
	"strings"
	"testing"
)

func TestExecLast(t *testing.T) {
	for line, want := range map[string]string{
		"less 'a b' 2>err # c":     "exec less 'a b' 2>err # c",
		"cd /tmp && A=1 ./app":     "cd /tmp && A=1 exec ./app",
		`echo é; "$HOME/app" $(x)`: `echo é; exec "$HOME/app" $(x)`,
	} {
		if got := execLast(line); got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
	for _, line := range []string{
		"a | b", "a &", "a && b &", "! a", "a; exit 3", "A=1", "$command", "trap x EXIT; a", "f() { a; }; f", ". ./env; a", "a & b",
		"while a; do b; done", "a '",
	} {
		if got := execLast(line); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}

// At most an exec is put in, and only once.
func FuzzExecLast(f *testing.F) {
	f.Add("cd /tmp && A=1 >out ./app 'a b' # c")
	f.Add("a <<E; \\\nb\nx\nE")
	f.Fuzz(func(t *testing.T, line string) {
		got := execLast(line)
		if got != line && len(got) != len(line)+len("exec ") || strings.ReplaceAll(got, "exec ", "") != strings.ReplaceAll(line, "exec ", "") ||
			execLast(got) != got {
			t.Errorf("%q became %q, and then %q", line, got, execLast(got))
		}
	})
}
