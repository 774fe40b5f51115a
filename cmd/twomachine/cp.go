package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/control"
)

func newCp() *cobra.Command {
	return inLab(&cobra.Command{
		Use:   "cp SOURCE... DEST",
		Short: "Copy files or trees to, from or between machines",
		Long: `Copy files or trees, with their modes, times and symbolic links. MACHINE:PATH is
relative to that machine's workspace, and MACHINE:~/PATH to its home. Any other
path is the host's; write ./a:b for one with a colon. A copy goes into DEST if
that is a folder or ends in a slash, or if there are several.`,
		Args: takes(2, anyNumber),
	}, func(cmd *cobra.Command, lab *control.Client, args []string) error {
		places := make([]control.Place, len(args))
		for i, arg := range args {
			var err error
			if places[i], err = parsePlace(arg); err != nil {
				return err
			}
		}
		sources, dest := places[:len(args)-1], places[len(args)-1]
		if len(sources) > 1 && dest.Path != "" && !strings.HasSuffix(dest.Path, "/") {
			dest.Path += "/"
		}
		for i, source := range sources {
			if source.Machine == "" && dest.Machine == "" {
				return badInput("write one as MACHINE:PATH", "%s and %s are both on the host", args[i], args[len(sources)])
			}
		}
		for _, source := range sources {
			if err := lab.Copy(cmd.Context(), source, dest); err != nil {
				return err
			}
		}
		return nil
	})
}

func parsePlace(arg string) (control.Place, error) {
	switch machine, path, found := strings.Cut(arg, ":"); {
	case arg == "":
		return control.Place{}, badInput("write . for this folder", "a path cannot be empty")
	case found && machine != "" && !strings.Contains(machine, "/"):
		return control.Place{Machine: machine, Path: path}, nil
	case filepath.IsAbs(arg):
		return control.Place{Path: arg}, nil
	}
	// It is not cleaned: a final slash or dot has a meaning, and ".." may follow a link.
	dir, err := os.Getwd()
	return control.Place{Path: dir + "/" + arg}, err
}
