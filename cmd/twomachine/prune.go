package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision"
	"github.com/twomachine/twomachine/internal/host/prune"
	"github.com/twomachine/twomachine/internal/text/display"
)

func newPrune() *cobra.Command {
	var host string
	var cache bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove what dead runs left",
		Long: `Remove the containers, networks and volumes of runs that have died. Labs that are
alive, and all that twomachine did not make, are left alone.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := connect(cmd.Context(), host)
			if err != nil {
				return err
			}
			defer client.Close()
			out := cmd.OutOrStdout()
			removed, err := prune.Dead(cmd.Context(), client)
			if err != nil {
				return err
			}
			listObjects(out, "removed", removed)
			if len(removed) == 0 {
				fmt.Fprintln(out, "no dead run has left anything")
			}
			if cache {
				return pruneCache(cmd.Context(), client, out)
			}
			return nil
		},
	}
	addDaemonFlag(cmd, &host)
	cmd.Flags().BoolVar(&cache, "cache", false, "also remove the cached images, volumes and builds that no lab is using")
	return cmd
}

func connect(ctx context.Context, host string) (*docker.Client, error) {
	endpoint, err := docker.FindEndpoint(host)
	if err != nil {
		return nil, err
	}
	return docker.Connect(ctx, endpoint)
}

func pruneCache(ctx context.Context, client *docker.Client, out io.Writer) error {
	removed, kept, daemonErr := prune.Cache(ctx, client)
	listObjects(out, "removed", removed)
	listObjects(out, "kept, as it is in use, the", kept)
	builds, hostErr := provision.ClearCache(ctx)
	fmt.Fprintf(out, "removed %s from this host's cache\n", display.Count(builds, "build"))
	return errors.Join(daemonErr, hostErr)
}

func listObjects(out io.Writer, what string, objects []docker.Object) {
	for _, o := range objects {
		fmt.Fprintln(out, what, o.Kind, display.Plain(o.Name))
	}
}
