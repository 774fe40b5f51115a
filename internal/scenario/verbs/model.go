package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/internal/input/scriptfile"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/stub"
	"github.com/twomachine/twomachine/topology"
)

func (a *args) needModel() {
	if t := a.scope.topology; t != nil && t.Model() == nil {
		a.report(a.at, "add a service called model to the Compose file: model: {}", "the lab has no model")
	} else if a.scenario.Evidence == RealProvider {
		a.report(a.at, "remove the step, or make the evidence installed", "with a real provider, nothing reaches the scripted model")
	}
}

const scriptName = "model.yaml"

// findScript gives the model the scenario's inline script, else the Compose
// file's, else the one beside the scenario. Its problems come with the rest.
func (p *parser) findScript(members []member) {
	t := p.scenario.Topology
	model := t.Model()
	inline := slices.IndexFunc(members, func(m member) bool { return path.Clean(m.name) == scriptName })
	beside := filepath.Join(p.dir, scriptName)
	switch _, absent := os.Stat(beside); {
	case model == nil && inline >= 0:
		p.warn(p.pos(members[inline].line, nameColumn), "add a service called model to the Compose file", "the lab has no model to use this script")
		return
	case model == nil:
		return
	case inline >= 0 && model.Script.Origin.File != p.scenario.File:
		model.Script = topology.Script{File: filepath.Join(p.scenario.unpacked, scriptName), Origin: p.pos(members[inline].line, 0)}
	case model.Script.File == "" && absent == nil:
		model.Script = topology.Script{File: beside}
	case model.Script.File == "":
		return
	}
	_, err := scriptfile.Read(model.Script)
	found, _ := errors.AsType[topology.Problems](err)
	p.problems = append(p.problems, found...)
}

// A notYet is like a missing file: eventually waits for it, and ! does not take
// it for an answer.
type notYet string

func (e notYet) Error() string        { return string(e) }
func (e notYet) Is(target error) bool { return target == fs.ErrNotExist }

func parseModelSaw(a *args) action {
	a.needModel()
	options := a.textOptions("-request")
	check := a.textCheck(options)
	var nth value[int]
	if w, given := options["-request"]; given {
		nth = a.integer(w, 1, unbounded)
	}
	return func(ctx context.Context, p *play) (answer, error) {
		m, err := check.matcher(p)
		if err != nil {
			return answer{}, err
		}
		requests, err := p.lab.Model().Requests(ctx)
		subject := "what reached the model"
		if err == nil && nth != nil {
			requests, err = pickRequest(p, requests, nth)
		}
		if err != nil {
			return answer{}, err
		}
		if nth != nil {
			subject = fmt.Sprintf("the model's request %d", requests[0].Number)
		}
		a, err := p.checkRequests(ctx, m, subject, requests, nth == nil)
		if found := a.holds != (m.count == 0); err != nil || found || nth != nil || m.count > 0 {
			return a, err
		}
		return p.checkOtherText(ctx, m, check.absent, a)
	}
}

// checkOtherText is for text that no turn of a conversation has, as inTurns says.
// It has reached the model if a side request has it. A refused request does not
// prove that the model saw it, but neither does it prove the opposite.
func (p *play) checkOtherText(ctx context.Context, m matcher, absent bool, inTurns answer) (answer, error) {
	other, err := p.lab.Model().OtherText(ctx)
	if err != nil {
		return inTurns, err
	}
	has := func(texts []string) (found bool) {
		for _, text := range texts {
			err = cmp.Or(err, m.find(ctx, spool.String(text), func(spool.Match) bool { found = true; return false }))
		}
		return found
	}
	a := inTurns
	switch counts := m.count >= 0; {
	case !counts && has(other.Side):
		a.holds, a.saw = true, "it in a side request"
	case !counts && has(other.Refused):
		a.broken, a.saw = true, "it only in a request that was refused"
	case !absent:
	case counts && (has(other.Side) || has(other.Refused)):
		p.doubtf("write ! model saw, which looks there too", "the text came in a side request or a refused one, which -count leaves out")
	case has(other.Members):
		p.doubtf("if that does not matter, look for longer text, or name a request with -request",
			"the text reached the model outside the messages, such as in the description of a tool")
	case other.Incomplete:
		p.doubtf("split the scenario", "the model has had too much text to keep all that is outside the messages, so not all of that was searched")
	}
	return a, err
}

func pickRequest(p *play, requests []stub.Request, nth value[int]) ([]stub.Request, error) {
	n, err := nth(p)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(requests, func(r stub.Request) bool { return r.Number == n })
	switch {
	case i >= 0:
		return requests[i : i+1], nil
	case len(requests) > 0 && n < requests[0].Number:
		return nil, fmt.Errorf("the model has had too many requests to remember request %d", n)
	}
	var had int
	if len(requests) > 0 {
		had = requests[len(requests)-1].Number
	}
	return nil, notYet(fmt.Sprintf("there is no request %d: the model has had %s", n, display.Count(had, "request")))
}

func (p *play) checkRequests(ctx context.Context, m matcher, subject string, requests []stub.Request, all bool) (answer, error) {
	var texts []spool.Text
	for _, r := range requests {
		texts = append(texts, spool.String(r.Text))
	}
	a, err := m.check(ctx, subject, texts...)
	if len(requests) == 0 {
		a.saw = "no request at all"
		return a, err
	}
	if (requests[0].Forgotten || all && requests[0].Number > 1) && (!a.holds || m.count >= 0) {
		return a, errors.New("the model has had too much text to remember it all, so this cannot be told")
	}
	// A request may hold anything that the client has read, so none is quoted.
	if !a.holds && m.count < 0 {
		var size int64
		for _, text := range texts {
			size += text.Len()
		}
		a.saw = fmt.Sprintf("no match in %s, with %s of text", display.Count(len(requests), "request"), spool.Size(size))
	}
	return a, err
}

// parseModelCount makes the parser of a verb that checks an exact count.
func parseModelCount(predicate, thing string, count func(*machines.Model, context.Context) (int, error)) func(*args) action {
	return func(a *args) action {
		a.needModel()
		w, _ := a.take("N")
		number := a.integer(w, 0, unbounded)
		return func(ctx context.Context, p *play) (answer, error) {
			want, err := number(p)
			if err != nil {
				return answer{}, err
			}
			got, err := count(p.lab.Model(), ctx)
			return answer{holds: got == want, subject: "the model", predicate: predicate + " " + display.Count(want, thing), saw: display.Count(got, thing)}, err
		}
	}
}

func counting(pick func(stub.Counts) int) func(*machines.Model, context.Context) (int, error) {
	return func(m *machines.Model, ctx context.Context) (int, error) {
		counts, err := m.Counts(ctx)
		return pick(counts), err
	}
}

func refused(c stub.Counts) int { return c.Refused + c.Unauthorized }

var (
	parseModelRequests  = parseModelCount("have had", "request", counting(func(c stub.Counts) int { return c.Turns }))
	parseModelUnmatched = parseModelCount("have had", "unmatched request", counting(func(c stub.Counts) int { return c.Unmatched }))
	parseModelRefused   = parseModelCount("have refused", "request", counting(refused))
	parseModelWaiting   = parseModelCount("be holding", "request", (*machines.Model).Waiting)
)

func parseModelGather(a *args) action {
	a.needModel()
	w, _ := a.take("N")
	number := a.integer(w, 1, unbounded)
	return do(func(ctx context.Context, p *play) error {
		n, err := number(p)
		if err != nil {
			return err
		}
		return p.lab.Model().Gather(ctx, n)
	})
}

func parseModelHold(a *args) action {
	a.needModel()
	return do(func(ctx context.Context, p *play) error { return p.lab.Model().Hold(ctx) })
}

func parseModelRelease(a *args) action {
	a.needModel()
	return do(func(ctx context.Context, p *play) error { return p.lab.Model().Release(ctx) })
}

// reportModel tells of the requests, without their text.
func (p *play) reportModel(ctx context.Context) {
	requests, err := p.lab.Model().Requests(ctx)
	if err != nil {
		return // there is no model, or the lab has said why it is gone
	}
	counts, _ := p.lab.Model().Counts(ctx) // it has just answered
	used := events.ModelUsed{Requests: counts.Turns, Side: counts.Side, Refused: refused(counts)}
	for _, r := range requests {
		told := events.Request{Number: r.Number, Size: r.Size, Status: r.Status, Matched: r.Matched, From: p.sender(r.Client), At: r.Arrived.Sub(p.began)}
		if !r.Matched {
			used.Unmatched = append(used.Unmatched, told)
		}
		if r.Number <= 1000 {
			used.First = append(used.First, told)
		}
	}
	p.emit(used)
}
