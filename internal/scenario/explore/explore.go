// Package explore runs one scenario under each difference that machines can
// have, and tells which of them break it.
package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/execute"
	"github.com/twomachine/twomachine/internal/scenario/schedule"
	"github.com/twomachine/twomachine/internal/scenario/verbs"
	"github.com/twomachine/twomachine/topology"
)

// roles are those that traits are tried on, in the table's order.
var roles = []topology.Role{topology.Engine, topology.Surface}

// A variant is the scenario under one difference.
type variant struct {
	name string
	// flags are what run takes to make that difference.
	flags []string
	// scenario is nil if there is nothing to try, and whyNot then says so.
	scenario *execute.Scenario
	whyNot   string
	result   schedule.Result
}

// An Exploration is the variants of one scenario.
type Exploration struct {
	control, plain *variant
	// names are the traits that are tried.
	names []topology.Trait
	// traits has one variant for each trait and role, ordered by trait.
	traits []*variant
}

// Load checks the scenario and makes its variants, with the given traits. The caller closes the result.
func Load(ctx context.Context, file string, opts compose.Options, traits []topology.Trait) (*Exploration, error) {
	base, err := verbs.Load(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	e := &Exploration{names: traits, plain: &variant{name: "default", scenario: base}}
	same := opts
	same.Layout = topology.Same
	e.control = load(ctx, file, same, "control", "--layout", "same")
	for _, trait := range traits {
		for _, role := range roles {
			e.traits = append(e.traits, loadTrait(ctx, file, opts, base.Topology, role, trait))
		}
	}
	return e, nil
}

func load(ctx context.Context, file string, opts compose.Options, name string, flags ...string) *variant {
	v := &variant{name: name, flags: flags}
	var err error
	if v.scenario, err = verbs.Load(ctx, file, opts); err != nil {
		v.whyNot = err.Error()
	}
	if refused, ok := errors.AsType[topology.Problems](err); ok {
		v.whyNot = refused[0].Message
	}
	return v
}

func loadTrait(
	ctx context.Context, file string, opts compose.Options, base *topology.Topology, role topology.Role, trait topology.Trait,
) *variant {
	name := fmt.Sprintf("%s=%s", role, trait)
	var flags []string
	opts.Traits = slices.Clone(opts.Traits)
	for _, m := range base.Machines {
		if m.Role == role && !m.Has(trait) && (trait != topology.ShortPath || len(m.Programs)+len(m.Go) > 0) {
			pair := fmt.Sprintf("%s=%s", m.Name, trait)
			opts.Traits, flags = append(opts.Traits, pair), append(flags, "--trait", pair)
		}
	}
	if len(flags) == 0 {
		return &variant{name: name}
	}
	v := load(ctx, file, opts, name, flags...)
	took := func(m topology.Machine) bool { return m.Has(trait) && !base.Machine(m.Name).Has(trait) }
	if v.scenario != nil && !slices.ContainsFunc(v.scenario.Topology.Machines, took) {
		_ = v.scenario.Close() // prune removes a temporary folder that stays
		v.scenario = nil
	}
	return v
}

// tried lists the variants that have something to run.
func (e *Exploration) tried() []*variant {
	return slices.DeleteFunc(append([]*variant{e.control, e.plain}, e.traits...), func(v *variant) bool { return v.scenario == nil })
}

// Scenario returns the scenario as it is written.
func (e *Exploration) Scenario() *execute.Scenario { return e.plain.scenario }

// Close removes what Load unpacked.
func (e *Exploration) Close() {
	for _, v := range e.tried() {
		_ = v.scenario.Close() // prune removes a temporary folder that stays
	}
}

// Run runs every variant, and calls progress as each variant ends.
func (e *Exploration) Run(ctx context.Context, opts schedule.Options, progress func(string)) ([]schedule.Result, error) {
	variants := e.tried()
	var all []*execute.Scenario
	for _, v := range variants {
		all = append(all, v.scenario)
	}
	var done int
	opts.Finished = func(r schedule.Result) {
		v := variants[slices.Index(all, r.Scenario)]
		v.result = r
		done++
		progress(fmt.Sprintf("%d of %d: %s: %s", done, len(all), v.name, v.cell()))
	}
	var isPlain bool
	opts.Events = events.Tee(opts.Events, func(event events.Event) {
		switch event := event.(type) {
		case events.ScenarioStarted:
			isPlain = variants[event.Index] == e.plain
		case events.Warning:
			if isPlain {
				progress("warning: " + event.Text)
			}
		}
	})
	return schedule.Run(ctx, all, opts)
}
