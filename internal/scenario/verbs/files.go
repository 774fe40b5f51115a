package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// placeFiles puts the scenario's files on their machines.
func (p *play) placeFiles(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(16); p.scenario.Topology.Layout == topology.Same {
		group.SetLimit(1) // of two files at one path, the later wins
	}
	for _, f := range p.scenario.files {
		group.Go(func() error {
			if err := p.lab.Machine(f.machine).WriteFile(ctx, p.expandKnown(f.path), f.data, f.mode()); err != nil {
				return fmt.Errorf("%s:%d: placing the file %s: %w", p.scenario.File, f.line, f.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// presentPlace reads a path that the step looks for.
func (a *args) presentPlace() place {
	at := a.place()
	if strings.HasSuffix(at.path.typed, ":") && at.path.cleaned() == "." && a.step.turn != "!" {
		a.warn(at.path.pos, "add the path, or a dot if the workspace is meant", "no path follows the colon, so this finds the workspace")
	}
	return at
}

func parseExists(a *args) action {
	at := a.presentPlace()
	return func(ctx context.Context, p *play) (answer, error) { return p.exists(ctx, at) }
}

func (p *play) exists(ctx context.Context, at place) (answer, error) {
	m, name, shown, err := at.find(p)
	if err != nil {
		return answer{}, err
	}
	found, err := m.Exists(ctx, name)
	a := answer{holds: found, subject: shown, predicate: "exist", saw: "that it does"}
	if !found {
		a.saw = "nothing there"
	}
	return a, err
}

func parseOnly(a *args) action {
	at := a.presentPlace()
	return func(ctx context.Context, p *play) (answer, error) {
		a, err := p.exists(ctx, at)
		if p.scenario.Topology.Layout == topology.Same {
			return a, err
		}
		if !a.holds && p.step.turn == "!" {
			p.doubtf("write ! exists if that is meant", "%s does not exist, so this does not show that another machine has it too", a.subject)
		}
		if a.predicate = "exist there and nowhere else"; err != nil || !a.holds {
			return a, err
		}
		own, name, _, _ := at.find(p) // it has just been found
		copies, err := p.elsewhere(ctx, own, name)
		if a.holds = len(copies) == 0; !a.holds {
			a.saw = strings.Join(copies, " and ") + " too"
		}
		return a, err
	}
}

// elsewhere lists the other machines' files at the same absolute path, or at
// the same path from their own workspace or home.
func (p *play) elsewhere(ctx context.Context, own *machines.Machine, name string) (copies []string, _ error) {
	for _, other := range p.lab.Machines() {
		if other == own {
			continue
		}
		candidates := []string{own.Path(name)}
		// A service that starts in / has no workspace, only a system with a bin and a tmp.
		if theirs := other.Path(name); theirs != candidates[0] && theirs != "/"+name {
			candidates = append(candidates, theirs)
		}
		for _, candidate := range candidates {
			found, err := other.Exists(ctx, candidate)
			if err != nil {
				return nil, err
			}
			if found {
				copies = append(copies, other.Name()+":"+candidate)
			}
		}
	}
	return copies, nil
}

func parseContains(a *args) action {
	options := a.textOptions()
	at, check := a.place(), a.textCheck(options)
	return func(ctx context.Context, p *play) (answer, error) {
		m, err := check.matcher(p)
		if err != nil {
			return answer{}, err
		}
		machine, name, shown, err := at.find(p)
		if err != nil {
			return answer{}, err
		}
		content := spool.New(spool.NewBudget(maxOutput))
		defer content.Close()
		file := machine.Open(ctx, name)
		defer file.Close()
		if _, err := io.Copy(content, file); err != nil {
			return answer{subject: shown, predicate: m.predicate()}, err
		}
		found, err := m.check(ctx, shown, content.Text())
		excerpt := p.excerpt(shown, content.Text())
		found.evidence = func() []events.Text { return []events.Text{excerpt} }
		return found, err
	}
}

func parseCopy(a *args) action {
	from, to := a.place(), a.place()
	return do(func(ctx context.Context, p *play) error {
		source, name, _, fromErr := from.find(p)
		target, dest, _, toErr := to.find(p)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		return source.Copy(ctx, name, target, dest)
	})
}
