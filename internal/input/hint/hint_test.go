package hint_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/input/hint"
)

func TestClosest(t *testing.T) {
	known := []string{"surface", "engine", "stdout", "stderr", "env", "cp", "cb", "stop_grace_period", strings.Repeat("x", 65)}
	for name, want := range map[string]string{
		"engine":                "engine",
		"ENGINE":                "engine",
		"engnie":                "engine",
		"evn":                   "env",
		"stdot":                 "stdout",
		"c":                     "cb", // a tie goes to the first in the alphabet
		"stop-grace-periods":    "stop_grace_period",
		"ls":                    "",
		"database":              "",
		"":                      "",
		strings.Repeat("x", 66): "",
	} {
		if got := hint.Closest(name, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestChoose(t *testing.T) {
	known := []string{"surface", "engine", "surface"}
	for name, want := range map[string]string{"engin": "did you mean engine?", "database": "use one of: engine, surface"} {
		if got := hint.Choose(name, known); got != want {
			t.Errorf("Choose(%q) = %q, want %q", name, got, want)
		}
	}
	if known[0] != "surface" {
		t.Errorf("the caller's list became %q", known)
	}
}
