package machines_test

import (
	"errors"
	"testing"

	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/stub"
)

func TestTheModelFromGo(t *testing.T) {
	t.Parallel()
	ctx, lab := t.Context(), start(t, plan(t, `
services:
  engine: {environment: {OPENAI_API_KEY: from-the-file}, x-twomachine: {programs: curl}}
  model: {}
networks: {default: {internal: true}}
-- model.yaml --
rules: [reply: from the file]
`))
	engine, model := lab.Machine("engine"), lab.Model()
	ask := func(key string) string {
		return `curl -fsS $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: ` + key + `" -d ` +
			`'{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}'`
	}
	contains(t, sh(t, engine, ask("$ANTHROPIC_API_KEY")), "from the file")
	denies(t, engine, ask("wrong"), "401")

	fails(t, model.SetScript(ctx, stub.Script{Rules: []stub.Rule{{MessageRE: "("}}}), "message_re")
	must(t, errors.Join(model.SetScript(ctx, stub.Script{Rules: []stub.Rule{{Replies: []stub.Reply{{Text: "from Go"}}}}}),
		model.Gather(ctx, 2)))
	first, err := engine.Start(ctx, machines.Command{Line: ask("$OPENAI_API_KEY")})
	must(t, errors.Join(err, model.Await(ctx, 2)))
	if waiting, err := model.Waiting(ctx); waiting != 1 {
		t.Errorf("%d replies wait, error %v", waiting, err)
	}
	contains(t, sh(t, engine, ask("$OPENROUTER_API_KEY")), "from Go")
	status, err := first.Wait()
	requests, listErr := model.Requests(ctx)
	counts, countErr := model.Counts(ctx)
	must(t, errors.Join(err, listErr, countErr))
	if status != 0 || counts != (stub.Counts{Turns: 3, Unauthorized: 1}) || requests[2].Client != engine.Addr().String() {
		t.Errorf("status %d, counts %+v, requests %+v", status, counts, requests)
	}
}
