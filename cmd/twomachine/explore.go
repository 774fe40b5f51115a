package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/scenario/explore"
	"github.com/twomachine/twomachine/internal/scenario/schedule"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/machines"
)

func newExplore() *cobra.Command {
	var topo compose.Options
	var host string
	opts := schedule.Options{Parallel: min(runtime.NumCPU(), 8)}
	cmd := &cobra.Command{
		Use:   "explore FILE",
		Short: "Find which difference between machines breaks a scenario",
		Long: `Run one scenario under the control (--layout same), under the default, and under
each trait on the engine and on the surface. Print which of them break it, each
with its failing line and the command that replays it. It exits 1 if any does.`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("layout") {
				return badInput("remove the flag", "explore tries both layouts itself")
			}
			if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
				return badInput("name one of the files that twomachine list shows", "%s is a folder, and explore takes one scenario", args[0])
			}
			return runExplore(cmd.Context(), cmd, args[0], host, topo, opts)
		},
	}
	addComposeFlags(cmd, &topo)
	addDaemonFlag(cmd, &host)
	addRunFlags(cmd, &topo, &opts)
	_ = cmd.Flags().MarkHidden("layout") // it has just been added
	return cmd
}

func runExplore(ctx context.Context, cmd *cobra.Command, file, host string, topo compose.Options, opts schedule.Options) error {
	e, err := explore.Load(ctx, file, topo)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := e.Scenario().Warnings.Err(); err != nil && opts.Strict {
		return err
	}
	printWarnings(cmd, e.Scenario().Topology.Warnings)
	connection := daemonOptions(cmd, host)
	connection.Reuse = !opts.Fresh
	if opts.Daemon, err = machines.Connect(ctx, connection); err != nil {
		return err
	}
	defer opts.Daemon.Close()
	results, err := e.Run(ctx, opts, connection.Progress)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), display.Plain(e.Table(givenFlags(cmd))))
	return exitFor(results)
}
