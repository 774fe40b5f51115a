package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/internal/text/shell"
)

// inShell runs a line in which twomachine is the command, and returns what it printed.
func inShell(t *testing.T, dir, line string, env ...string) string {
	t.Helper()
	ours, bin := command(t, dir), t.TempDir()
	labtest.Write(t, filepath.Join(bin, "twomachine"), []byte("#!/bin/sh\nexec "+shell.Quote(ours.Path)+` "$@"`+"\n"))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
	cmd.Dir, cmd.Env = dir, append(append(ours.Env, "PATH="+bin+":"+os.Getenv("PATH")), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func TestTheCommandsOfTheRecipesForCI(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"github.yml", "gitlab.yml"} {
		recipe, err := os.ReadFile(filepath.Join("../../docs/ci", name))
		must(t, err)
		must(t, yaml.Unmarshal(recipe, new(yaml.Node)))
		lines := regexp.MustCompile(`(?m)\btwomachine (run|merge) .*`).FindAllString(string(recipe), -1)
		dir := folder(t, "e2e/a.txtar", "skip a\n", "e2e/b.txtar", "skip b\n", "e2e/c.txtar", "skip c\n")
		for shard := range 3 {
			inShell(t, dir, lines[0], noDaemon, fmt.Sprint("SHARD=", shard+1), fmt.Sprint("CI_NODE_INDEX=", shard+1), "CI_NODE_TOTAL=3")
		}
		contains(t, inShell(t, dir, lines[1]), "30 skipped")
		readReport(t, dir, "report")
	}
}
