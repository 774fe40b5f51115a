package verbs

import (
	"context"
	"fmt"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/spool"
)

func parseExpect(a *args) action {
	options := a.textOptions()
	name, known := a.job()
	check := a.textCheck(options)
	once := a.Step.Negated
	if once && !known.terminal {
		a.Props = syntax.Checks // what a job has printed stays printed
	}
	if check.absent {
		a.warnOfUnknowns(known.source)
	}
	if check.absent && !a.Step.Eventually && known.lastInput > 0 && known.lastInput == len(a.Scenario.Steps) {
		a.Warn(a.At, "first expect something that it prints in response",
			"this looks only once, before %s has had time to answer the last step", name)
	}
	return func(ctx context.Context, r *run) (observation, error) {
		m, err := check.matcher(r)
		if err != nil {
			return observation{}, err
		}
		j := r.jobs.byName[name]
		j.wasRead = j.wasRead || !check.absent
		if j.terminal != nil {
			return r.expectScreen(ctx, j, m, once)
		}
		obs, err := j.expect(ctx, m, once)
		if check.absent && !obs.Holds {
			m.findNearMiss(ctx, []spool.Text{j.stdout.Text().From(j.matched[0]), j.stderr.Text().From(j.matched[1])})
		}
		obs.Subject, obs.Predicate = "the output of "+name, m.predicate()
		obs.Evidence = func() []events.Text { return j.evidence(r) }
		return obs, err
	}
}

func (j *job) expect(ctx context.Context, m matcher, once bool) (obs observation, err error) {
	for {
		ended := j.hasEnded()
		if obs, err = j.look(ctx, m); err != nil || obs.Holds {
			return obs, err
		}
		if ended {
			status, err := j.Wait()
			obs.Saw, obs.Final = fmt.Sprintf("%s, and the job has exited with status %d", obs.Saw, status), true
			return obs, err
		}
		if once {
			return obs, nil
		}
		select {
		case <-j.printed:
		case <-j.Done():
		case <-ctx.Done():
			return obs, context.Cause(ctx)
		}
	}
}

// look searches what has not been matched yet, and moves past what it finds.
// With -count N, it wants N matches, and moves past the last of them.
func (j *job) look(ctx context.Context, m matcher) (observation, error) {
	wanted, found, matched := m.count, 0, j.matched
	if wanted <= 0 {
		wanted = 1
	}
	for i, text := range j.output() {
		if found == wanted {
			break
		}
		err := m.find(ctx, text.From(j.matched[i]), func(at spool.Match) bool {
			found, matched[i] = found+1, j.matched[i]+at.End
			return found < wanted
		})
		if err != nil {
			return observation{}, err
		}
	}
	obs := observation{Holds: (found == wanted) != (m.count == 0), Saw: "it " + display.Times(found)}
	if found == wanted && m.count != 0 {
		j.matched = matched
	} else if found == 0 {
		obs.Saw = "no match"
		if j.matched != [2]int64{} {
			obs.Saw += " past the last one"
		}
	}
	return obs, nil
}
