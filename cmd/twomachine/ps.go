package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/control"
	"github.com/twomachine/twomachine/internal/text/display"
)

func newPs() *cobra.Command {
	cmd := &cobra.Command{Use: "ps", Short: "List the labs that are up, and their machines", Args: takes(0, 0)}
	name := cmd.Flags().String("lab", "", "list only the lab called `NAME`")
	asJSON := cmd.Flags().Bool("json", false, "print them as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		labs, err := statuses(cmd.Context(), *name)
		out := cmd.OutOrStdout()
		if *asJSON {
			encoder := json.NewEncoder(out)
			encoder.SetIndent("", "  ")
			return cmp.Or(encoder.Encode(struct {
				Version int              `json:"version"`
				Labs    []control.Status `json:"labs"`
			}{1, labs}), err)
		}
		for i, lab := range labs {
			if i > 0 {
				fmt.Fprintln(out)
			}
			printStatus(out, lab)
		}
		if len(labs) == 0 && err == nil {
			fmt.Fprintln(out, errNoLabs)
		}
		return err
	}
	return cmd
}

// statuses describes the named lab, or all. One that does not answer is an error
// that leaves the others listed.
func statuses(ctx context.Context, only string) ([]control.Status, error) {
	labs := []control.Status{}
	sockets, names, err := liveLabs()
	if err != nil {
		return labs, err
	}
	if only != "" {
		names = []string{only}
	}
	var errs []error
	for _, name := range names {
		var status control.Status
		lab, err := sockets.Dial(ctx, name)
		if err == nil {
			status, err = lab.Status(ctx)
			_ = lab.Close()
		}
		switch {
		case err == nil:
			status.Machines = append([]control.Machine{}, status.Machines...) // a list in JSON, even if empty
			labs = append(labs, status)
		case !errors.Is(err, control.ErrNoLab):
			errs = append(errs, err)
		case only != "":
			return labs, badInput("twomachine ps lists those that are", "no lab called %q is up", name)
		}
	}
	return labs, errors.Join(errs...)
}

func printStatus(out io.Writer, lab control.Status) {
	fmt.Fprintf(out, "lab %s, from %s, owned by process %d\n", lab.Name, display.Plain(lab.Dir), lab.PID)
	if len(lab.Machines) == 0 {
		fmt.Fprintln(out, "it is still starting")
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MACHINE\tROLE\tSTATE\tADDRESS\tUSER\tWORKSPACE\tPORTS")
	var notes []string
	for _, m := range lab.Machines {
		state := "up"
		if m.Down != "" {
			state, notes = "down", append(notes, m.Down)
		}
		var ports []string
		for _, p := range m.Ports {
			ports = append(ports, fmt.Sprintf("%s->%d/%s", p.Published, p.Number, p.Protocol))
		}
		cells := []string{m.Name, string(m.Role), state, cmp.Or(m.Addr, "-"), m.User, m.Workspace, cmp.Or(strings.Join(ports, ","), "-")}
		fmt.Fprintln(table, display.Plain(strings.Join(cells, "\t")))
	}
	_ = table.Flush() // as with any other print
	remote := strings.HasPrefix(lab.Daemon, "tcp://") || strings.HasPrefix(lab.Daemon, "ssh://")
	if remote && slices.ContainsFunc(lab.Machines, func(m control.Machine) bool { return len(m.Ports) > 0 }) {
		notes = append(notes, "the ports are published on the host of the daemon at "+lab.Daemon+", and their addresses work only there")
	}
	for _, note := range lab.Notes {
		if !slices.ContainsFunc(lab.Machines, func(m control.Machine) bool { return m.Down == note }) {
			notes = append(notes, note)
		}
	}
	for _, note := range notes {
		fmt.Fprintln(out, "note:", display.Plain(note))
	}
}
