package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

func parseSecret(a *args) action {
	if len(a.words) > 0 && len(a.words[0].parts) == 1 && a.words[0].parts[0].isVariable {
		w, _ := a.take("NAME")
		a.report(w.pos, "write it with no $: secret "+w.parts[0].text, "secret takes a variable's name, not its value")
		return nil
	}
	name, at, ok := a.name("NAME")
	_, isVariable := a.scope.variables[name]
	if ok && !isVariable && !a.isCredential(name) {
		a.knowsVariable(at, name)
	}
	a.scenario.secrets = append(a.scenario.secrets, name)
	return do(func(ctx context.Context, p *play) error {
		if isVariable {
			p.hide(leak.Secret{Name: name, Value: p.variables[name]}) // the lab's own have not been
			return p.lab.Secret(ctx, name, p.variables[name])
		}
		var errs []error
		for _, m := range p.lab.Machines() {
			for _, c := range m.Credentials() {
				if c.Name == name {
					errs = append(errs, p.lab.Secret(ctx, name, c.Value))
				}
			}
		}
		if len(errs) == 0 {
			return fmt.Errorf("no machine has a credential called %s; a value that the Compose file gives is not one", name)
		}
		return errors.Join(errs...)
	})
}

func (a *args) isCredential(name string) bool {
	t := a.scope.topology
	if t == nil {
		return false
	}
	hasProvider := t.Model() != nil || a.scenario.Evidence == RealProvider
	return hasProvider && strings.HasSuffix(name, "_KEY") && slices.Contains(providerVariables, name) ||
		slices.ContainsFunc(t.Machines, func(m topology.Machine) bool { return slices.Contains(m.Credentials, name) })
}

// setsSecret reports whether the step gives a value to a variable that some
// secret step names.
func (s *Scenario) setsSecret(st *step) bool {
	return slices.ContainsFunc(st.sets, func(name string) bool { return slices.Contains(s.secrets, name) })
}

// lastToSetASecret returns the line of that step, or 0 if there is none.
func (s *Scenario) lastToSetASecret() (line int) {
	for i := range s.steps {
		if s.setsSecret(&s.steps[i]) {
			line = s.steps[i].line
		}
	}
	return line
}

// set gives a variable a value. That of a secret is masked from here on.
func (p *play) set(name, value string) {
	if p.variables[name] != value && slices.Contains(p.scenario.secrets, name) {
		p.hide(leak.Secret{Name: name, Value: value})
	}
	p.variables[name] = value
}

// salvageSecrets is for steps that have stopped before every secret got its value.
// It sets the variables that can be set from what has been printed, so that
// their values are masked. It returns a secret that is still not known, or "".
func (p *play) salvageSecrets(ctx context.Context) (unknown string) {
	last := p.scenario.lastToSetASecret()
	stale := map[string]bool{}
	for i := range p.scenario.steps {
		st := &p.scenario.steps[i]
		if st.line <= p.completed || st.line > last || len(st.sets) == 0 {
			continue
		}
		known := st.line > p.reached && st.reads <= p.reached && !slices.ContainsFunc(st.uses, func(name string) bool { return stale[name] })
		if known {
			a, err := st.act(ctx, p)
			known = err == nil && a.holds
		}
		for _, name := range st.sets {
			stale[name] = !known || st.reads > 0 && p.variables[name] == ""
			if stale[name] && slices.Contains(p.scenario.secrets, name) {
				unknown = name
			}
		}
	}
	return unknown
}

// withholdFor keeps back all that may hold the secret, whose value is not known.
func (p *play) withholdFor(secret string) {
	p.withholding = true
	for name := range p.captured { // the secret may be a part of any of them
		if value := p.variables[name]; len(value) >= 8 && len(value) <= longValue {
			p.hide(leak.Secret{Name: name, Value: value})
		}
	}
	p.emit(events.Warning{Text: fmt.Sprintf("output is withheld, since the steps stopped before the secret %s had a value to mask\n"+
		"  fix: look at it with --debug, or capture the secret in the step after the one that makes it", secret)})
}

// newLeaks words those that have not been told of yet.
func (p *play) newLeaks(all []machines.Leak) string {
	var lines []string
	for _, l := range all[p.leaksTold:] {
		lines = append(lines, l.String())
	}
	p.leaksTold = len(all)
	return strings.Join(lines, "\n")
}

// searchForLeaks comes after the sweep, when nothing more is printed or written.
func (p *play) searchForLeaks(ctx context.Context) error {
	const limit = 5 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeoutError(fmt.Sprintf("it took more than %v; have the scenario remove its largest files", limit)))
	defer cancel()
	all, err := p.lab.FindLeaks(ctx)
	if leaks := p.newLeaks(all); leaks != "" {
		return errors.New(leaks)
	} else if err != nil {
		return fmt.Errorf("searching for leaks: %w", err)
	}
	return nil
}
