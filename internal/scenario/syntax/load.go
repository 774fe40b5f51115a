// Package scenarios loads and runs scenario files: transcripts of steps across
// the machines of a lab. docs/scenarios.md describes the language.
//
//	files, err := scenarios.Find("testdata")
//	...
//	s, err := scenarios.Load(ctx, files[0], compose.Options{})
//	...
//	defer s.Close()
//	results, err := scenarios.Run(ctx, []*scenarios.Scenario{s}, scenarios.Options{Output: os.Stdout})
//
// Under go test, package scenariotest does this in one call.
package scenarios

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/host/testcache"
	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/internal/input/unpacked"
	"github.com/twomachine/twomachine/topology"
)

const (
	maxFileSize = 16 << 20
	maxSteps    = 10_000
	maxFiles    = 50_000
	// maxPieces bounds the words, variables and items of lists, each of which
	// takes far more memory than the two bytes that it can be written in.
	maxPieces = 250_000
	// maxProblems keeps a file that is not a scenario from filling the screen.
	maxProblems = 100

	defaultTimeout     = 2 * time.Minute
	defaultStepTimeout = 30 * time.Second
)

// A Scenario is a file that has been checked whole, and can be run any number
// of times.
type Scenario struct {
	// File is its path, as messages show it.
	File         string
	Title        string
	Requirements []string
	Tags         []string
	Evidence     Class
	// Topology is the lab that it runs in, with its Programs and Go added.
	Topology *topology.Topology
	// Warnings name the lines that may not mean what they appear to. They are
	// among the Topology's too, beside those of the Compose file.
	Warnings topology.Problems

	timeout time.Duration
	steps   []step
	files   []machineFile
	// links holds the pairs of machines that faults act on.
	links [][2]string
	// secrets are the names that secret steps give.
	secrets []string
	// unpacked is the folder of the files that travel inside it, if any do.
	unpacked string
	// hostFiles are those files.
	hostFiles []member
}

// Load reads and checks a scenario, and its topology: that of opts.Files, else
// its inline Compose file, else one in its own folder, else the default. Of
// opts it ignores Dir. It needs no daemon.
//
// For bad input the error is a [topology.Problems] with all that is wrong.
// Otherwise the caller closes the scenario.
func Load(ctx context.Context, file string, opts compose.Options) (*Scenario, error) {
	abs, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	s := &Scenario{File: textfile.Display(filepath.Clean(file)), Evidence: Fixture, timeout: defaultTimeout}
	p := &parser{scenario: s, dir: filepath.Dir(abs)}
	if err := p.parse(ctx, abs, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the files that Load unpacked.
func (s *Scenario) Close() error {
	if s.unpacked == "" {
		return nil
	}
	return os.RemoveAll(filepath.Dir(s.unpacked))
}

// Steps returns how many steps it has.
func (s *Scenario) Steps() int { return len(s.steps) }

// A parser gathers a scenario, and all that is wrong with it.
type parser struct {
	scenario *Scenario
	dir      string
	problems topology.Problems

	programs []topology.Program
	packages []topology.GoPackage
	scope    scope
	pieces   int
	// isTrial is set to find out whether a line would be a step, out of its place.
	isTrial bool
}

func (p *parser) pos(line, column int) topology.Pos {
	return topology.Pos{File: p.scenario.File, Line: line, Column: column}
}

func (p *parser) report(at topology.Pos, fix, format string, args ...any) {
	switch n := len(p.problems); {
	case n < maxProblems:
		p.problems = append(p.problems, topology.Problem{Pos: at, Message: fmt.Sprintf(format, args...), Fix: fix})
	case n == maxProblems:
		p.problems = append(p.problems, topology.Problem{Pos: at, Message: "too many problems to list", Fix: "check that this file is a scenario"})
	}
}

// warn is for what is probably a mistake, but could be meant.
func (p *parser) warn(at topology.Pos, fix, format string, args ...any) {
	if s := p.scenario; len(s.Warnings) < maxProblems {
		s.Warnings = append(s.Warnings, topology.Problem{Pos: at, Message: fmt.Sprintf(format, args...), Fix: fix})
	}
}

// countPiece reports whether there is room for another word, variable or item.
func (p *parser) countPiece(at topology.Pos) bool {
	p.pieces++
	if p.pieces == maxPieces+1 {
		p.report(at, "move bulky text into a file of the scenario", "the scenario has more than the limit of %d words", maxPieces)
	}
	return p.pieces <= maxPieces
}

func (p *parser) parse(ctx context.Context, file string, opts compose.Options) error {
	testcache.Files(file, filepath.Join(p.dir, scriptName))
	text, unreadable := textfile.Read(file, maxFileSize)
	var script string
	var members []member
	if unreadable == nil && bytes.Count(text, []byte(" --\n")) > maxFiles {
		unreadable = &textfile.Error{
			Line: 1, Column: 1, Message: fmt.Sprintf("the scenario has more than the limit of %d files", maxFiles), Fix: "make them with a command",
		}
	}
	if unreadable == nil {
		script, members = splitArchive(text)
		unreadable = textfile.Check([]byte(script))
	}
	if unreadable != nil {
		p.report(p.pos(unreadable.Line, unreadable.Column), unreadable.Fix, "%s", unreadable.Message)
		return p.problems
	}
	if err := p.unpack(members); err != nil {
		return err
	}
	hasInlineCompose := slices.ContainsFunc(members, member.isCompose)
	overridden := hasInlineCompose && len(opts.Files) > 0
	opts, origin := p.composeOptions(members, opts)
	t, err := compose.Load(unpacked.With(ctx, origin), opts)
	if problems, bad := errors.AsType[topology.Problems](err); bad {
		// The steps are still checked, though not their machines.
		p.scope = newScope(nil)
		p.parseScript(script)
		return append(p.problems, problems...).Err()
	} else if err != nil {
		return err
	}
	if dir := p.scenario.unpacked; dir != "" && len(t.Files) > 0 && filepath.Dir(t.Files[0]) == dir {
		t.Files = []string{file} // rather than a temporary copy
	}
	p.scenario.Topology, p.scope = t, newScope(t)
	p.parseMachineFiles(members)
	p.scope.machine = ""
	p.parseScript(script)
	t.Install(p.programs, p.packages)
	p.findScript(members)
	if p.scenario.Evidence == RealProvider {
		t.UseRealProvider()
	}
	for _, m := range members {
		p.checkMember(m)
	}
	for _, f := range p.scenario.files {
		p.checkMachineFile(f, script)
	}
	if !overridden { // if it is, there is no telling what the inline Compose file uses
		p.warnOfUnusedMembers(members, hasInlineCompose)
	}
	p.scenario.Warnings = p.scenario.Warnings.Sorted()
	t.Warnings = append(t.Warnings, p.scenario.Warnings...)
	return p.problems.Err()
}
