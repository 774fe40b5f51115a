package clienttest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"

	"github.com/twomachine/twomachine/stub"
)

func TestEveryMarkerInOneConversation(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, r rig) {
		r.Release()
		c := r.client()
		wantTurn(t, c, "PROBE-ECHO <é> \"x\"\n2", "STUB-REPLY: PROBE-ECHO <é> \"x\"\n2")
		wantTurn(t, c, "PROBE-PWD", "ENGINE-PWD: bash<pwd>\n")
		wantTurn(t, c, "PROBE-READ /a", "ENGINE-READ: read_file</a>\n")
		wantTurn(t, c, "PROBE-WRITE /a text", "ENGINE-WRITE: write_file</atext>\n")
		wantTurn(t, c, `PROBE-RUN echo "a" | b`, "ENGINE-RUN: bash<echo \"a\" | b>\n")
		wantTurn(t, c, "PROBE-SLOW", "SLOW-BEGIN SLOW-END")
		if got := r.Counts(); got != (stub.Counts{Turns: 10}) || r.Requests()[9].Turn != 6 {
			t.Errorf("counts are %+v, and the last request is %+v", got, r.Requests()[9])
		}
	})
}

func TestTheFirstChunkArrivesDuringAHold(t *testing.T) {
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) {
			r := serve(t)
			r.Hold()
			var seen []string
			r.dialect, r.stream, r.onText = dialect, true, func(text string) {
				seen = append(seen, fmt.Sprintf("%q with %d waiting", text, r.Waiting()))
				r.Release()
			}
			wantTurn(t, r.client(), "PROBE-SLOW", "SLOW-BEGIN SLOW-END")
			if got := strings.Join(seen, ", "); got != `"SLOW-BEGIN" with 1 waiting, " SLOW-END" with 0 waiting` {
				t.Errorf("the client saw %s", got)
			}
		})
	}
}

func TestASequenceWithSeveralCalls(t *testing.T) {
	rules := []stub.Rule{{MessageRE: `fix (\S+)`, Replies: []stub.Reply{
		{Text: "Looking first. ", Calls: []stub.Call{{Read: "${1}"}, {Run: "make"}}},
		{Calls: []stub.Call{{Tool: "write_file", Arguments: `{"path": "${1}", "content": "${result}"}`}}},
		{Text: "Done: ${result}"},
	}}}
	everyWay(t, rules, func(t *testing.T, r rig) {
		wantTurn(t, r.client(), "fix a.go", "Looking first. Done: write_file<a.gobash<make>\n>\n")
	})
}

func TestTwoHundredClientsAtOnce(t *testing.T) {
	const clients = 200
	r := serve(t)
	r.Gather(clients)
	var all sync.WaitGroup
	for name, dialect := range dialects {
		for i := range clients / len(dialects) {
			r.dialect, r.stream = dialect, i%2 == 0
			c, line := r.client(), fmt.Sprint(name, i)
			all.Go(func() { wantTurn(t, c, "PROBE-RUN "+line, "ENGINE-RUN: bash<"+line+">\n") })
		}
	}
	all.Wait()
}

func always(reply stub.Reply) []stub.Rule { return []stub.Rule{{Replies: []stub.Reply{reply}}} }

func TestTheSDKRetriesARateLimit(t *testing.T) {
	rules := []stub.Rule{{Times: 1, Replies: []stub.Reply{{Status: 429, RetryAfter: time.Millisecond}}}}
	everyWay(t, rules, func(t *testing.T, r rig) {
		r.retries = 1
		wantTurn(t, r.client(), "PROBE-ECHO", "STUB-REPLY: PROBE-ECHO")
		if got := r.Requests(); len(got) != 2 || got[0].Status != 429 {
			t.Errorf("got %+v, want a 429 and a retry", got)
		}
	})
}

// wantAPIError wants the SDK's own type of error, with its fields filled.
func wantAPIError(t *testing.T, r rig, status int, openAIType, anthropicType, message string) {
	t.Helper()
	_, err := turn(t.Context(), r.client(), "PROBE-ECHO")
	if e, ok := errors.AsType[*openai.Error](err); ok && e.StatusCode == status && e.Type == openAIType && e.Message == message {
		return
	}
	if e, ok := errors.AsType[*anthropic.Error](err); ok && e.StatusCode == status &&
		string(e.Type()) == anthropicType && e.Message == message {
		return
	}
	t.Errorf("got %v, want status %d and %q", err, status, message)
}

func TestOverloaded(t *testing.T) {
	everyWay(t, always(stub.Reply{Status: 529, Text: "busy"}), func(t *testing.T, r rig) {
		wantAPIError(t, r, 529, "server_error", "overloaded_error", "busy")
	})
}

func TestTheWrongKey(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, r rig) {
		r.key = "wrong"
		wantAPIError(t, r, 401, "invalid_request_error", "authentication_error", "the API key is not one that this model was given")
	})
}

func TestACutReply(t *testing.T) {
	everyWay(t, always(stub.Reply{Text: "one two three", CutAfter: 2}), func(t *testing.T, r rig) {
		seen := ""
		r.onText = func(text string) { seen += text }
		if _, err := turn(t.Context(), r.client(), "go"); !errors.Is(err, io.ErrUnexpectedEOF) || r.stream && seen != "one two" {
			t.Errorf("got %q and %v, want two chunks and an unexpected end", seen, err)
		}
	})
}

func TestBrokenJSON(t *testing.T) {
	everyWay(t, always(stub.Reply{Text: "one two", BrokenJSON: true}), func(t *testing.T, r rig) {
		_, err := turn(t.Context(), r.client(), "go")
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "json") && !strings.Contains(err.Error(), "invalid character") {
			t.Errorf("got %v, want an error of parsing", err)
		}
	})
}
