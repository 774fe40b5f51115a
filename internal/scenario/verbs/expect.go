package scenarios

import (
	"context"
	"fmt"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/spool"
)

func parseExpect(a *args) action {
	options := a.textOptions()
	name, known := a.job()
	check := a.textCheck(options)
	once := a.step.turn == "!"
	if once && !known.terminal {
		a.kind = answers // what a job has printed stays printed
	}
	if check.absent {
		a.relyOnAbsence(known.source)
	}
	if check.absent && !a.step.eventually && known.lastInput > 0 && known.lastInput == len(a.scenario.steps) {
		a.warn(a.at, "first expect something that it prints in answer", "this looks only once, before %s has had time to answer the last step", name)
	}
	return func(ctx context.Context, p *play) (answer, error) {
		m, err := check.matcher(p)
		if err != nil {
			return answer{}, err
		}
		j := p.jobs[name]
		j.wasRead = j.wasRead || !check.absent
		if j.terminal != nil {
			return p.expectScreen(ctx, j, m, once)
		}
		a, err := j.expect(ctx, m, once)
		if check.absent && !a.holds {
			m.findNearMiss(ctx, []spool.Text{j.stdout.Text().From(j.matched[0]), j.stderr.Text().From(j.matched[1])})
		}
		a.subject, a.predicate = "the output of "+name, m.predicate()
		a.evidence = func() []events.Text { return j.evidence(p) }
		return a, err
	}
}

func (j *job) expect(ctx context.Context, m matcher, once bool) (a answer, err error) {
	for {
		ended := j.hasEnded()
		if a, err = j.look(ctx, m); err != nil || a.holds {
			return a, err
		}
		if ended {
			status, err := j.Wait()
			a.saw, a.final = fmt.Sprintf("%s, and the job has exited with status %d", a.saw, status), true
			return a, err
		}
		if once {
			return a, nil
		}
		select {
		case <-j.printed:
		case <-j.Done():
		case <-ctx.Done():
			return a, context.Cause(ctx)
		}
	}
}

// look searches what has not been matched yet, and moves past what it finds.
// With -count N, it wants N matches, and moves past the last of them.
func (j *job) look(ctx context.Context, m matcher) (answer, error) {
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
			return answer{}, err
		}
	}
	a := answer{holds: (found == wanted) != (m.count == 0), saw: "it " + times(found)}
	if found == wanted && m.count != 0 {
		j.matched = matched
	} else if found == 0 {
		if a.saw = "no match"; j.matched != [2]int64{} {
			a.saw += " past the last one"
		}
	}
	return a, nil
}
