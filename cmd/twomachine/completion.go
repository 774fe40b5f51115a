package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/scenario/fault"
	"github.com/twomachine/twomachine/topology"
)

// teachCompletion tells the shell what each flag and argument of the commands takes.
func teachCompletion(root *cobra.Command) {
	ending := func(extensions ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
	}
	oneOf := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	folder := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flags := map[string]cobra.CompletionFunc{
		"file": ending("yaml", "yml"), "script": ending("yaml", "yml"), "report": folder, "trait": completeTrait,
		"layout": oneOf(string(topology.Distinct), string(topology.Same)), "format": oneOf("text", "markdown", "json"),
	}
	arguments := map[string]cobra.CompletionFunc{
		"run": ending("txtar"), "explore": ending("txtar"), "check": ending("txtar"), "list": ending("txtar"), "init": folder, "merge": folder,
		"link": completeLink,
	}
	for _, cmd := range root.Commands() {
		if complete, known := arguments[cmd.Name()]; known {
			cmd.ValidArgsFunction = complete
		}
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it may have no such flag
		}
	}
}

// completeTrait offers the default machines, and then every trait for the one typed.
func completeTrait(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	machine, _, named := strings.Cut(typed, "=")
	if !named {
		return []string{"surface=", "engine="}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	var words []string
	for _, trait := range append(topology.Traits(), topology.ServerTraits()...) {
		words = append(words, machine+"="+string(trait))
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

func completeLink(_ *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	if len(args) == 2 {
		words = fault.Names()
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
