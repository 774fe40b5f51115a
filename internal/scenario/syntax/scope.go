package scenarios

import (
	"maps"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/topology"
)

// A scope is what a step can name, given the steps before it.
type scope struct {
	// topology is nil if it did not load. Any machine or variable then passes.
	topology *topology.Topology
	// variables is true for those that the lab sets.
	variables map[string]bool
	// given lists the variables of the lab and of its machines' environments, and
	// defined those that steps set. environment holds the second kind of given
	// ones, and exported those that env sets.
	given, defined        []string
	environment, exported map[string]bool
	// hostNames are those that machines answer to.
	hostNames []string
	jobs      map[string]*jobName
	states    map[string]state
	// last is the last command or job waited for, if there has been one.
	last *source
	// startedSince is the last job that has been started after that.
	startedSince string
	// machine is the last that a step named.
	machine string
}

// A jobName stands for a job from its start until the name is used again.
type jobName struct {
	*source
	machine string
	awaited bool
	// lastInput counts the steps up to the last that has sent it text, keys or a signal.
	lastInput int
}

var machineVariables = []string{"_home", "_workspace", "_user", "_addr"}

func newScope(t *topology.Topology) scope {
	s := scope{
		topology: t, variables: map[string]bool{}, environment: map[string]bool{}, exported: map[string]bool{},
		jobs: map[string]*jobName{}, states: map[string]state{},
	}
	if t == nil {
		return s
	}
	for _, m := range t.Machines {
		s.hostNames = append(s.hostNames, m.Name, m.Container.Hostname)
		for _, a := range m.Networks {
			s.hostNames = append(s.hostNames, a.Aliases...)
		}
		for _, suffix := range machineVariables {
			s.variables[m.VarPrefix()+suffix] = true
		}
		for _, pair := range slices.Concat(m.Env, m.Credentials, providerVariables) {
			name, _, _ := strings.Cut(pair, "=")
			s.environment[name] = true
		}
	}
	if t.Model() != nil {
		s.variables["model_url"] = true
	}
	s.given = slices.Concat(slices.Sorted(maps.Keys(s.variables)), slices.Sorted(maps.Keys(s.environment)))
	return s
}

// forTrial returns a scope in which a line can be parsed and then forgotten. It
// has copies of the names in that line, and a command before it.
func (s *scope) forTrial(line string) scope {
	trial := newScope(nil)
	trial.topology, trial.last = s.topology, &source{}
	for _, name := range identifier.FindAllString(line, 100) {
		if job := s.jobs[name]; job != nil {
			trial.jobs[name] = &jobName{source: &source{line: job.line, terminal: job.terminal}}
		}
		name = name[:strings.IndexAny(name+".", ".-")]
		if byLab, known := s.variables[name]; known {
			trial.variables[name] = byLab
		}
	}
	return trial
}

func (s *scope) hasMachine(name string) bool {
	return s.topology != nil && s.topology.Machine(name) != nil
}

func (s *scope) nearlyHasMachine(name string) bool {
	return s.topology != nil && slices.ContainsFunc(s.topology.Names(), func(known string) bool { return lint.IsTypo(name, known) })
}

// setLast makes a command or a job the one whose output later steps check.
func (s *scope) setLast(last *source) { s.last, s.startedSince = last, "" }

func (p *parser) knowsMachine(at topology.Pos, name string) bool {
	t := p.scope.topology
	if t != nil && t.Machine(name) == nil {
		p.report(at, hint.Choose(name, t.Names()), "unknown machine %q", name)
		return false
	}
	p.scope.machine = name
	return true
}

func (p *parser) knowsVariable(at topology.Pos, name string) {
	if _, known := p.scope.variables[name]; known || p.scope.topology == nil || len(p.problems) > maxProblems {
		return
	}
	fix := "set it first with capture or env, or use single quotes for the text itself"
	if meant := hint.Closest(name, slices.Collect(maps.Keys(p.scope.variables))); meant != "" {
		fix = "did you mean $" + meant + "?"
	}
	p.report(at, fix, "unknown variable $%s", name)
}
