package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/control"
)

var errNoLabs = errors.New("no lab is up")

// inLab gives a command the --lab flag, and has it run with the chosen lab.
func inLab(cmd *cobra.Command, run func(cmd *cobra.Command, lab *control.Client, args []string) error) *cobra.Command {
	name := addLabFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lab, err := pickLab(cmd.Context(), *name)
		if errors.Is(err, errNoLabs) {
			return badInput("start one with: twomachine up -d", "%v", err)
		} else if err != nil {
			return err
		}
		defer lab.Close()
		return run(cmd, lab, args)
	}
	return cmd
}

func addLabFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("lab", "", "use the lab called `NAME`, where several are up")
}

// pickLab connects to the named lab, else the only one, else the only one that
// was started from this folder.
func pickLab(ctx context.Context, name string) (*control.Client, error) {
	sockets, names, err := liveLabs()
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, errNoLabs
	case name == "" && len(names) == 1:
		return sockets.Dial(ctx, names[0])
	case slices.Contains(names, name):
		return sockets.Dial(ctx, name)
	}
	here, listing := survey(ctx, sockets, names)
	switch fix := "give --lab one of: " + strings.Join(listing, ", "); {
	case name != "":
		return nil, badInput(fix, "no lab called %q is up", name)
	case len(here) != 1:
		return nil, badInput(fix, "%d labs are up, and %d of them were started from this folder", len(names), len(here))
	}
	return sockets.Dial(ctx, here[0])
}

func liveLabs() (control.Folder, []string, error) {
	sockets, err := control.Open("")
	if err != nil {
		return sockets, nil, err
	}
	names, err := sockets.Names()
	return sockets, names, err
}

// survey names the labs that were started from this folder, and describes all the labs.
func survey(ctx context.Context, sockets control.Folder, names []string) (here, listing []string) {
	dir := thisFolder()
	for _, name := range names {
		lab, err := sockets.Dial(ctx, name)
		if err != nil {
			listing = append(listing, name+" (not answering)")
			continue
		}
		_ = lab.Close()
		listing = append(listing, fmt.Sprintf("%s (from %s)", name, lab.Dir))
		if dir != "" && lab.Dir == dir {
			here = append(here, name)
		}
	}
	return here, listing
}

// thisFolder is the same by whichever link the folder was entered, and empty if
// it has been removed.
func thisFolder() string {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return ""
	}
	return dir
}
