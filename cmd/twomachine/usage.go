package main

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/twomachine/twomachine/internal/input/hint"
)

// anyNumber is no upper limit, for takes.
const anyNumber = math.MaxInt

// takes checks the number of a command's arguments. Its error shows the command's usage.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		form := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("%s lacks an argument; write: %s", cmd.Name(), form)
		case len(args) > most:
			return fmt.Errorf("%q is an argument too many; write: %s", args[most], form)
		}
		return nil
	}
}

// explainFlag adds to the error for an unknown flag what may have been meant.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, f.Name)
		}
	})
	typed := unknown.GetSpecifiedName()
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" { // as in -layout
		typed, _, _ = strings.Cut(shorthands, "=")
	}
	if cmd.Name() == "exec" && cmd.Flags().NArg() > 1 {
		return fmt.Errorf("%w; %w", err, errNoDashes)
	} else if meant := hint.Closest(typed, names); meant != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}

// refuseUnknownTopics has cobra's own help and completion fail on a word that
// they do not know. They would print their help, and exit 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = namesOneUnder(root, "topic")
		case "completion":
			cmd.Args = namesOneUnder(cmd, "shell")
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // or Args is not asked
		}
	}
}

func namesOneUnder(parent *cobra.Command, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		var names []string
		for _, cmd := range parent.Commands() {
			if len(args) == 0 || cmd.Name() == args[0] {
				return nil
			} else if !cmd.Hidden {
				names = append(names, cmd.Name())
			}
		}
		return fmt.Errorf("unknown %s %q; %s", what, args[0], hint.Choose(args[0], names))
	}
}
