package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/report/github"
	"github.com/twomachine/twomachine/internal/report/publish"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/report/terminal"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/topology"
)

type runner struct {
	cmd       *cobra.Command
	suite     suite
	opts      scenarios.Options
	reportDir string
}

func newRun() *cobra.Command {
	r := runner{opts: scenarios.Options{Repeat: 1}}
	r.cmd = &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Run scenario files, or those under folders",
		Long: `Run scenario files (*.txtar), or all those under folders; by default, under this
one. Every file is checked first. Each scenario then gets a new lab: that of -f,
else its inline compose.yaml, else the Compose file in its folder, else a
surface, an engine and a model. twomachine help steps lists the verbs.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			err := r.run(paths)
			if problems, bad := errors.AsType[topology.Problems](err); bad && github.InActions() {
				github.AnnotateProblems(cmd.OutOrStdout(), problems)
			}
			return err
		},
	}
	r.suite.addFlags(r.cmd)
	addRunFlags(r.cmd, &r.suite.compose, &r.opts)
	addDebugFlag(r.cmd, &r.opts)
	addReportFlag(r.cmd, &r.reportDir)
	flags := r.cmd.Flags()
	flags.BoolVarP(&r.opts.Verbose, "verbose", "v", false, "print every step and its output, not only those of a phase that fails")
	flags.Var((*countFlag)(&r.opts.Repeat), "repeat", "run each scenario this many times, and count its failures")
	flags.Var((*hostsFlag)(&r.opts.DockerHosts), "docker-host", "use the daemon at this unix://, tcp:// or ssh:// address; several share the scenarios")
	return r.cmd
}

func (r *runner) checkFlags() error {
	switch {
	case r.opts.Debug != nil && len(r.opts.DockerHosts) > 1:
		return badInput("give one --docker-host", "--debug runs one scenario at a time")
	case r.reportDir != "":
		return publish.Check(r.reportDir)
	}
	return nil
}

func (r *runner) run(paths []string) error {
	ctx, out := r.cmd.Context(), r.cmd.OutOrStdout()
	defer r.suite.close()
	if err := joinProblems(r.checkFlags(), r.suite.load(ctx, paths)); err != nil {
		return err
	}
	if err := strictProblems(r.suite.warnings, r.suite.all); err != nil && r.opts.Strict {
		return err
	}
	ctx = events.Listen(ctx, terminal.New(out, terminal.Options{Verbose: r.opts.Verbose, Replay: r.replay}))
	recorder := record.NewRecorder(record.Options{
		Dir: r.reportDir, Replay: r.replay, Shards: r.suite.shards, Listed: r.suite.listed, Suite: describe(r.suite.all),
	})
	defer recorder.Close()
	var clearErr error
	if r.reportDir != "" {
		// The reports are owed even if what reads our output has gone, as tee has after Ctrl-C.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		r.opts.ArtifactDir = filepath.Join(r.reportDir, record.FilesDir)
		ctx = events.Listen(ctx, func(e events.Event) {
			if _, starting := e.(events.RunStarted); starting {
				clearErr = publish.Clear(r.reportDir)
			}
		})
	}
	if r.reportDir != "" || github.InActions() {
		ctx = events.Listen(ctx, recorder.Take)
	}
	for _, w := range r.suite.warnings {
		events.Listener(ctx)(events.Warning{Text: w.String()})
	}
	results, err := scenarios.Run(ctx, r.suite.chosen, r.opts)
	if recorder.Ended {
		if failure := errors.Join(clearErr, r.publish(recorder.Report)); failure != nil {
			r.cmd.PrintErrln("twomachine:", display.Plain(failure.Error()))
			err = cmp.Or(err, error(exitFailed))
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(r.suite.judgeCoverage(out), exitFor(results))
}

func (r *runner) publish(recorded *record.Report) (err error) {
	out := r.cmd.OutOrStdout()
	if r.reportDir != "" {
		if err = publish.Write(r.reportDir, recorded); err == nil {
			fmt.Fprintln(out, "report:", display.Plain(filepath.Join(r.reportDir, publish.PageName)))
		}
	}
	if github.InActions() {
		err = errors.Join(err, github.Write(out, recorded))
	}
	return err
}

// replay is the command that runs one scenario as this run did.
func (r *runner) replay(file string) string {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	return shell.Join(slices.Concat([]string{"twomachine", "run"}, givenFlags(r.cmd), []string{file}))
}

func exitFor(results []scenarios.Result) error {
	has := func(o scenarios.Outcome) bool {
		return slices.ContainsFunc(results, func(r scenarios.Result) bool { return r.Outcome == o })
	}
	switch {
	case has(scenarios.Failed):
		return exitFailed
	case has(scenarios.Unavailable):
		return exitUnavailable
	}
	return nil
}
