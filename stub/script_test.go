package stub_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/stub"
)

func rule(message string, replies ...stub.Reply) stub.Rule {
	return stub.Rule{Message: message, Replies: replies}
}

func onResult(result string, replies ...stub.Reply) stub.Rule {
	return stub.Rule{Result: result, Replies: replies}
}

func run(line string) stub.Reply { return stub.Reply{Calls: []stub.Call{{Run: line}}} }

func text(s string) stub.Reply { return stub.Reply{Text: s} }

// transcript plays a turn as a client would whose shell echoes each line back.
// It lists the lines, then the closing text.
func (s server) transcript(t *testing.T, history ...message) string {
	t.Helper()
	var steps []string
	for range 20 {
		got := s.ask(t, request{Messages: history, Tools: usualTools})
		if len(got.ToolCalls) == 0 {
			return strings.Join(append(steps, got.Content), " | ")
		}
		history = append(history, got.message)
		for _, call := range got.ToolCalls {
			var args struct{ Command string }
			must(t, json.Unmarshal([]byte(call.Function.Arguments), &args))
			steps, history = append(steps, args.Command), append(history, message{Role: "tool", Content: args.Command})
		}
	}
	t.Fatalf("the turn does not end: %q", steps)
	return ""
}

func TestRules(t *testing.T) {
	type rules = []stub.Rule
	for _, c := range []struct {
		name       string
		rules      rules
		send, want string
	}{
		{"the first match wins", rules{rule("x", text("no")), rule("o", text("yes")), rule("", text("late"))}, "go", "yes"},
		{"ahead of markers", rules{rule("ECHO", text("mine"))}, "PROBE-ECHO", "mine"},
		{"markers after rules", rules{rule("x", text("no"))}, "PROBE-RUN a", "a | ENGINE-RUN: a"},
		{"both conditions", rules{{Message: "g", MessageRE: "^x", Replies: []stub.Reply{text("no")}}, rule("", text("yes"))}, "go", "yes"},
		{"a sequence", rules{rule("go", run("a"), run("b"), text("last ${result}"))}, "go", "a | b | last b"},
		{
			"calls together are one step", rules{rule("go", stub.Reply{Calls: []stub.Call{{Run: "a"}, {Run: "b"}}}, run("c"))},
			"go", "a | b | c | STUB-DONE: c",
		},
		{"past the end", rules{rule("go", run("a")), rule("", text("only for messages"))}, "go", "a | STUB-DONE: a"},
		{"a result needs a call", rules{{ResultRE: "^", Replies: []stub.Reply{text("result")}}, rule("", text("message"))}, "go", "message"},
		{"a result after a sequence", rules{rule("go", run("a")), onResult("a", run("b"), text("end"))}, "go", "a | b | end"},
		{"a result of a marker's call", rules{onResult("a", text("saw ${result}"))}, "PROBE-RUN a", "a | saw a"},
		{"a sequence resumes", rules{onResult("a", run("fix")), rule("go", run("a"), run("b"), text("end"))}, "go", "a | fix | b | end"},
		{"a result rule waits its turn", rules{rule("go", run("a"), run("a")), onResult("a", run("b"))}, "go", "a | a | b | STUB-DONE: b"},
		{"no loop", rules{onResult("a", run("b")), onResult("b", run("a")), rule("go", run("a"))}, "go", "a | b | a | STUB-DONE: a"},
		{"groups", rules{rule("go", run("id 7")), {MessageRE: `go (?P<where>\w+)( far)?`, ResultRE: `id (\d)`,
			Replies: []stub.Reply{run("x"), text("${where} ${1} [${2}] ${3} ${result} ${message}")}}},
			"go home", "id 7 | x | home home [] 7 x go home"},
		{"other dollars", rules{rule("go", run("$1 $a ${HOME} ${a:-b} $${a} $$ ${message}"), text("end"))}, "go ${result}",
			"$1 $a ${HOME} ${a:-b} ${a} $$ go ${result} | end"},
		{"arguments are escaped",
			rules{rule("", stub.Reply{Calls: []stub.Call{{Tool: "shell", Arguments: `{"command": "<${message}>"}`}}}, text("end"))},
			"a \"b\" \\\n\tc", "<a \"b\" \\\n\tc> | end"},
		{"a tool that is not offered", rules{rule("", stub.Reply{Calls: []stub.Call{{Tool: "other"}}})}, "go",
			`STUB-ERROR: rule 1 needs a "other" tool, and none that the request offers fits`},
		{"a fault alone leaves the words to the marker", rules{rule("", stub.Reply{Gather: 1})}, "PROBE-RUN a", "a | ENGINE-RUN: a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := serveRules(t, c.rules...)
			for range 2 { // a second client finds nothing changed
				equal(t, "transcript", s.transcript(t, user(c.send)), c.want)
			}
			equal(t, "unmatched", s.Counts().Unmatched, 0)
		})
	}
}

func TestARuleReadsAndWritesWithTheClientsTools(t *testing.T) {
	s := serveRules(t, rule("", stub.Reply{Calls: []stub.Call{{Read: "${message}"}, {Write: "b", Content: "${message}"}, {Tool: "shell"}}}))
	equal(t, "calls", s.ask(t, request{Messages: []message{user("a")}, Tools: usualTools}).String(),
		`read {"path":"a"}write {"content":"a","path":"b"}shell {}`)
}

func TestCallsListedPairByPairAreOneRound(t *testing.T) {
	s := serveRules(t, rule("go", run("a"), text("second step")))
	equal(t, "reply", s.said(t, responsesPath, `{"input": [{"role": "user", "content": "go"},
		{"type": "function_call", "call_id": "call_stub_1_0"}, {"type": "function_call_output", "call_id": "call_stub_1_0"},
		{"type": "function_call", "call_id": "call_stub_1_1"}, {"type": "function_call_output", "call_id": "call_stub_1_1"}]}`), "second step")
}

func TestTurnCountsThePersonsMessages(t *testing.T) {
	s := serveRules(t, stub.Rule{Turn: 2, Replies: []stub.Reply{text("second")}}, rule("", text("other")))
	note, answer := user("<system-reminder>x</system-reminder>"), message{Role: "assistant", Content: "a"}
	equal(t, "first", s.transcript(t, note, user("a")), "other")
	equal(t, "second", s.transcript(t, note, user("a"), answer, user("b"), note), "second")
	equal(t, "third", s.transcript(t, user("a"), answer, user("b"), answer, user("c")), "other")
}

func TestAnErrorOnceAndThenSuccess(t *testing.T) {
	s := serveRules(t,
		stub.Rule{Times: 1, Replies: []stub.Reply{{Status: 429, RetryAfter: 1500 * time.Millisecond, Text: "not ${message}"}}},
		rule("go", run("a"), text("end")))
	res := s.post(t, request{Stream: true, Messages: []message{user("go")}})
	equal(t, "delay", res.header.Get("Retry-After")+" "+res.header.Get("Retry-After-Ms"), "2 1500")
	wantRefusal(t, res, 429, "not go")
	equal(t, "the retry", s.transcript(t, user("go")), "a | end")
	var got string
	for _, r := range s.Requests() {
		got += fmt.Sprintf("rule %d step %d: %d; ", r.Rule, r.Step, r.Status)
	}
	equal(t, "requests", got, "rule 1 step 0: 429; rule 2 step 0: 200; rule 2 step 1: 200; ")
}

func TestCutReplies(t *testing.T) {
	s := serveRules(t, rule("early", stub.Reply{Text: "uno dos tres", CutAfter: 2}),
		rule("late", stub.Reply{Text: "uno dos tres", CutAfter: 9}))
	for _, path := range paths {
		for send, last := range map[string]string{"early": " dos", "late": " tres"} {
			got, err := io.ReadAll(s.send(t, path, anyDialect(send, true)).body)
			equal(t, path+" broke", errors.Is(err, io.ErrUnexpectedEOF), true)
			events := strings.Split(strings.TrimSpace(string(got)), "\n\n")
			contains(t, events[len(events)-1], `"`+last+`"`)
		}
		got, err := io.ReadAll(s.send(t, path, anyDialect("early", false)).body)
		equal(t, path+" broke part-way", errors.Is(err, io.ErrUnexpectedEOF) && len(got) > 0, true)
	}
}

func TestBrokenJSON(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		s := serveRules(t, rule("", stub.Reply{Text: "uno dos", BrokenJSON: true}))
		for _, path := range paths {
			documents := strings.Split(s.send(t, path, anyDialect("go", stream)).text(t), "data: ")
			last := documents[len(documents)-1]
			equal(t, last+" is broken JSON", strings.HasPrefix(last, "{") && !json.Valid([]byte(last)), true)
		}
	})
}

func TestCheckListsEverythingWrong(t *testing.T) {
	script := stub.Script{Rules: []stub.Rule{
		rule("fine", run("echo ${HOME} $${x}"), text("${result}")),
		{MessageRE: "(", ResultRE: "(?P<result>x)", Turn: -1, Times: -1},
		rule("", stub.Reply{}, text("${1} ${file}")),
		rule("", stub.Reply{
			Status: 200, Calls: []stub.Call{{}, {Run: "a", Read: "b"}, {Content: "a"}, {Arguments: "{}"}, {Tool: "t", Arguments: "[]"}},
		}),
		rule("", stub.Reply{RetryAfter: 1, Pause: -1, CutAfter: 1, BrokenJSON: true, Gather: -1}),
	}}
	var got []string
	for _, e := range script.Check() {
		got = append(got, fmt.Sprint(e.Rule, " ", e.Reply, " ", e.Field))
		equal(t, e.Error()+" has a message and a fix", e.Message != "" && e.Fix != "", true)
	}
	equal(t, "errors", strings.Join(got, ", "), "1 -1 message_re, 1 -1 result_re, 1 -1 turn, 1 -1 times, 1 -1 reply, "+
		"2 0 reply, 2 1 reply, 2 1 text, 2 1 text, "+
		"3 0 calls, 3 0 read, 3 0 content, 3 0 arguments, 3 0 arguments, 3 0 status, 3 0 status, "+
		"4 0 retry_after, 4 0 pause, 4 0 broken_json, 4 0 gather")

	defer func() {
		contains(t, fmt.Sprint(recover()), "the script does not pass Check",
			"rule 3, reply 2: text: ${file} is not a variable of this rule; use ${message}, ${result}, or write $${file} to keep it as it is")
	}()
	stub.New(stub.Options{Script: script})
}

func TestARuleNamesAToolThatTakesFreeText(t *testing.T) {
	s := serveRules(t, rule("", stub.Reply{Calls: []stub.Call{{Tool: "files.patch", Arguments: `{"input": "+${message}\n"}`}}}))
	equal(t, "call", s.said(t, responsesPath, `{"input": "a \"line\"",
		"tools": [{"type": "namespace", "name": "files", "tools": [{"type": "custom", "name": "patch"}]}]}`), "files.patch +a \"line\"\n")
}

func TestASpentRuleTakesNoStepFromASequence(t *testing.T) {
	sequence := rule("go", run("one"), run("two"), run("three"), text("end"))
	for want, first := range map[string]stub.Rule{
		"one | repair one | two | three | end": {Result: "one", Times: 1, Replies: []stub.Reply{run("repair ${result}")}},
		"warm | one | two | three | end":       {Times: 1, Replies: []stub.Reply{run("warm")}},
		"a | b | one | two | three | end":      {Times: 1, Replies: []stub.Reply{{Calls: []stub.Call{{Run: "a"}, {Run: "b"}}}}},
	} {
		s := serveRules(t, first, sequence)
		equal(t, "the first client", s.transcript(t, user("go")), want)
		equal(t, "the second client", s.transcript(t, user("go")), "one | two | three | end")
	}
}

func TestASpentRulesCallIsKnownInEveryShape(t *testing.T) {
	const ask, result = `{"role": "user", "content": "go"}, `, `{"type": "function_call_output", "output": "FAIL"}`
	const function = `{"type": "function", "name": "shell", "parameters": {"properties": {"command": {"type": "string"}}}}`
	for _, c := range []struct{ tool, history string }{
		{function, `"previous_response_id": "resp_stub_1", "input": [`},
		{function, `"input": [` + ask + `{"type": "function_call", "name": "shell", "arguments": "{\"added\": 1, \"command\": \"warm\"}"}, `},
		{`{"type": "shell"}`, `"input": [` + ask + `{"type": "shell_call", "action": {"commands": ["warm"]}}, `},
		{`{"type": "local_shell"}`, `"input": [` + ask + `{"type": "local_shell_call", "action": {"command": ["sh", "-c", "warm"]}}, `},
	} {
		s := serveRules(t, stub.Rule{Times: 1, Replies: []stub.Reply{run("warm")}}, rule("go", run("uno"), run("dos")))
		tools := `{"tools": [` + c.tool + `], `
		contains(t, s.send(t, responsesPath, tools+`"input": "go"}`).text(t), "warm")
		contains(t, s.send(t, responsesPath, tools+c.history+result+`]}`).text(t), "uno")
	}
}
