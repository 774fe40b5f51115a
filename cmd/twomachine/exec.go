package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/control"
	"github.com/twomachine/twomachine/internal/text/shell"
)

var errNoDashes = errors.New("put -- between the machine and the program, as in: twomachine exec engine -- ls -l")

func newExec() *cobra.Command {
	var command control.Command
	var always, never bool
	cmd := inLab(&cobra.Command{
		Use:   "exec MACHINE [-- PROGRAM ARG...]",
		Short: "Run a program on a machine, or open a shell there",
		Long: `Run a program in a machine's workspace, with no shell, and exit with its status.
With no program, open a shell. It gets a terminal if standard input and output
both are one; otherwise its three streams are passed byte for byte.`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
				return errors.New("name a machine, as in: twomachine exec engine -- pwd")
			case len(args) > 1 && cmd.ArgsLenAtDash() != 1:
				// Otherwise the program's flags could be taken for this command's.
				return errNoDashes
			case always && never:
				return errors.New("give -t or -T, not both")
			}
			return nil
		},
	}, func(cmd *cobra.Command, lab *control.Client, args []string) error {
		for _, pair := range command.Env {
			if strings.Index(pair, "=") < 1 {
				return badInput("write: --env NAME=VALUE", "%q does not set a variable", pair)
			}
		}
		command.Machine, command.Args = args[0], args[1:]
		if len(args) == 1 {
			command.Line = shellLine(command.Machine)
		}
		status, err := attach(cmd, lab, command, always || !never && isTerminal(os.Stdin) && isTerminal(os.Stdout))
		if err == nil && status != 0 {
			return exitCode(status)
		}
		return err
	})
	cmd.Flags().BoolVar(&command.Root, "root", false, "run it as root rather than as the machine's user")
	cmd.Flags().StringArrayVarP(&command.Env, "env", "e", nil, "add `NAME=VALUE` to its environment")
	cmd.Flags().BoolVarP(&always, "tty", "t", false, "give it a terminal in any case")
	cmd.Flags().BoolVarP(&never, "no-tty", "T", false, "give it no terminal in any case")
	return cmd
}

// shellLine opens bash, or else sh, with a prompt that reads like a step.
func shellLine(machine string) string {
	return "export PS1=" + shell.Quote(machine+`\$ `) + "; command -v bash >/dev/null 2>&1 && exec bash; exec sh"
}
