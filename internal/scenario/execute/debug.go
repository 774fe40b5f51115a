package scenarios

import (
	"maps"
	"slices"

	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/machines"
)

// A Stop is a scenario that has failed at a step, with its lab as that left it.
type Stop struct {
	Scenario *Scenario
	Lab      *machines.Lab
	// DockerHost is the address of the lab's daemon.
	DockerHost string
	// Line is the step's, and Machine the one that it or the steps before it last named.
	Line    int
	Machine string
	// Env holds the scenario's variables as NAME=VALUE pairs.
	Env []string
}

func (p *play) stop() Stop {
	s := Stop{Scenario: p.scenario, Lab: p.lab, DockerHost: p.daemon.Host(), Line: p.step.line, Machine: p.step.machine}
	if s.Machine == "" {
		s.Machine = p.scenario.Topology.Machines[0].Name
	}
	for _, name := range slices.Sorted(maps.Keys(p.variables)) {
		if shell.IsName(name) && len(p.variables[name]) <= longValue {
			s.Env = append(s.Env, name+"="+p.variables[name])
		}
	}
	return s
}
