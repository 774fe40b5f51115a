package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func shownCommands() []*cobra.Command {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	return slices.DeleteFunc(root.Commands(), func(cmd *cobra.Command) bool { return !cmd.IsAvailableCommand() })
}

// eachFlag visits a command's flags, each as it is written and with what it means.
func eachFlag(cmd *cobra.Command, visit func(f *pflag.Flag, written, meaning string)) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) && cmd.Name() != "explore" { // whose depends on the host
			meaning += " (default " + f.DefValue + ")"
		}
		written := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			written += ", -" + f.Shorthand
		}
		if !f.Hidden {
			visit(f, written, meaning)
		}
	})
}

func TestPromisedCommands(t *testing.T) {
	var lines []string
	for _, cmd := range shownCommands() {
		lines = append(lines, cmd.Use)
		eachFlag(cmd, func(_ *pflag.Flag, written, _ string) { lines = append(lines, cmd.Name()+" "+written) })
	}
	lines = append(lines, fmt.Sprintf("exit codes: %d interrupted, %d bad input, %d failed, %d could not run here",
		exitInterrupted, exitBadInput, exitFailed, exitUnavailable))
	labtest.Promised(t, "command.txt", lines)
}

func TestPromisedCommandsInTheDocs(t *testing.T) {
	commands, flags := [][]string{{"Command", "Job"}}, [][]string{}
	for _, cmd := range shownCommands() {
		commands = append(commands, []string{"`" + cmd.Use + "`", cmd.Short})
		eachFlag(cmd, func(_ *pflag.Flag, written, meaning string) {
			row := []string{"`" + written + "`", "`" + cmd.Name() + "`", strings.ToUpper(meaning[:1]) + meaning[1:]}
			if i := slices.IndexFunc(flags, func(r []string) bool { return r[0] == row[0] && r[2] == row[2] }); i >= 0 {
				flags[i][1] += ", " + row[1]
			} else {
				flags = append(flags, row)
			}
		})
	}
	slices.SortStableFunc(flags, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	labtest.Generated(t, "docs/command.md", "commands", commands)
	labtest.Generated(t, "docs/command.md", "flags", slices.Insert(flags, 0, []string{"Flag", "Of", "Meaning"}))
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"ex":                     "explore\t",
		"run --fr":               "--fresh\t",
		"run --layout ":          "distinct\nsame\n",
		"up --trait laptop=":     "laptop=spaced-paths\n",
		"explore ":               "txtar\n",
		"list --format ":         "text\nmarkdown\njson\n",
		"check --file ":          "yaml\nyml\n",
		"run --trait ":           "surface=\nengine=\n",
		"link surface engine ":   "reset\n",
		"link surface engine st": "stall\n",
	} {
		var out strings.Builder
		code := runCommand(t.Context(), append([]string{cobra.ShellCompRequestCmd}, strings.Split(typed, " ")...), &out, &out)
		if code != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("after %q: exit code %d and\n%s\nwant %q", typed, code, &out, want)
		}
	}
}
