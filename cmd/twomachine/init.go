package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/shell"
)

//go:embed starter
var starter embed.FS

var (
	starterFiles = []string{"compose.yaml", "hello.txtar"}
	// conflictingFiles are the files that the starter's Compose file would hide, or be merged with.
	conflictingFiles = []string{"compose.yml", "docker-compose.yaml", "docker-compose.yml", "compose.override.yaml", "compose.override.yml"}
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter Compose file and a scenario that passes",
		Args:  takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Clean(append(args, ".")[0])
			if err := writeStarter(dir); err != nil {
				return err
			}
			for _, name := range starterFiles {
				fmt.Fprintln(cmd.OutOrStdout(), "wrote", display.Plain(filepath.Join(dir, name)))
			}
			fmt.Fprintln(cmd.OutOrStdout(), "next: twomachine run", display.Plain(shell.Quote(dir)))
			return nil
		},
	}
}

// writeStarter writes all of the files or none, and overwrites nothing.
func writeStarter(dir string) error {
	for _, name := range append(starterFiles, conflictingFiles...) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return badInput("name a new folder, as in: twomachine init e2e", "%s is there already, so nothing was written", filepath.Join(dir, name))
		}
	}
	err := os.MkdirAll(dir, 0o755)
	for i := 0; err == nil && i < len(starterFiles); i++ {
		var data []byte
		if data, err = starter.ReadFile("starter/" + starterFiles[i]); err == nil {
			err = os.WriteFile(filepath.Join(dir, starterFiles[i]), data, 0o644)
		}
	}
	if err != nil {
		for _, name := range starterFiles {
			_ = os.Remove(filepath.Join(dir, name)) // it may not have been made
		}
		return badInput("name a folder that you can write", "cannot write into %s: %v", dir, errors.Unwrap(err))
	}
	return nil
}
