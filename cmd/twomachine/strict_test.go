package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStrictMakesErrorsOfAScenariosWarnings(t *testing.T) {
	t.Parallel()
	const warning = "s.txtar:2:6: a heading is only a title"
	dir := folder(t, "s.txtar", "skip for now\nThen status 0\nsurface$ true\n")
	for _, command := range []string{"run", "check"} {
		contains(t, exits(t, 0, dir, noDaemon, command, "s.txtar"), "warning: "+warning)
	}
	for _, command := range []string{"run", "check", "explore"} {
		out := exits(t, 2, dir, noDaemon, command, "--strict", "s.txtar")
		if strings.Count(out, warning) != 1 || strings.Contains(out, "warning") {
			t.Errorf("%s said:\n%s", command, out)
		}
	}
	// A key that a lab does not honour is no mistake in the scenario.
	dir = folder(t, "s.txtar", "skip for now\n", "compose.yaml", "services: {surface: {restart: always}}\n")
	contains(t, exits(t, 0, dir, noDaemon, "run", "--strict"), "warning: compose.yaml:1:")
}

func TestNoScenarioIsLeftOutInSilence(t *testing.T) {
	t.Parallel()
	dir := folder(t, "e2e/a.txtar", "Tags: fast\nskip a\n", "e2e/b.txtar", "Tags: slow\nskip b\n", "more/c.txtar", "skip c\n")
	for args, want := range map[string]string{
		"--tag fast,slwo":     `no scenario has the tag "slwo"`,
		"--tag fast,!slwo":    "did you mean slow?",
		"--run b.t --run a.t": "--run b.t is ignored",
	} {
		contains(t, exits(t, 0, dir, strings.Fields("list e2e "+args)...), want)
		contains(t, exits(t, 0, dir, strings.Fields("run e2e "+args)...), "warning: ", want, "1 skipped")
		contains(t, exits(t, 2, dir, strings.Fields("run --strict e2e "+args)...), want)
	}
	must(t, os.Symlink("../more", filepath.Join(dir, "e2e/linked")))
	must(t, os.Symlink(".", filepath.Join(dir, "e2e/itself")))
	must(t, os.WriteFile(filepath.Join(dir, "e2e/d.txar"), nil, 0o644))
	for _, command := range []string{"list", "check", "run"} {
		out := exits(t, 0, dir, noDaemon, command, "e2e")
		contains(t, out, "warning: e2e/linked: the scenarios in this linked folder are left out", "warning: e2e/d.txar: this file is left out")
		if strings.Contains(out, "itself") || strings.Contains(out, "c.txtar") {
			t.Errorf("%s said:\n%s", command, out)
		}
	}
	if out := exits(t, 0, dir, "list"); strings.Contains(out, "linked") {
		t.Errorf("a scenario that is found by another path is warned of:\n%s", out)
	}
}
