package clienttest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/twomachine/twomachine/stub"
)

// missing lists the members that an SDK's type marks as required, and that the JSON behind v lacks. These SDKs accept
// missing members, but stricter clients do not.
func missing(v reflect.Value) (names []string) {
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			names = append(names, missing(v.Index(i))...)
		}
		return names
	}
	decoded, ok := v.Interface().(interface{ RawJSON() string })
	var members map[string]json.RawMessage
	if !ok || json.Unmarshal([]byte(decoded.RawJSON()), &members) != nil || members == nil {
		return nil
	}
	if variant := v.MethodByName("AsAny"); variant.IsValid() {
		v = variant.Call(nil)[0].Elem()
		if !v.IsValid() {
			return []string{"a known type in " + decoded.RawJSON()}
		}
	}
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if members[name] != nil {
			names = append(names, missing(value)...)
		} else if strings.Contains(string(field.Tag), "required") && name != "citations" { // the AI SDK takes a list or nothing, and no null
			names = append(names, v.Type().Name()+"."+name)
		}
	}
	return names
}

func wantComplete[T any](t *testing.T, data string) {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatalf("%v: %s", err, data)
	}
	if names := missing(reflect.ValueOf(value)); names != nil {
		t.Errorf("%s lacks %q", data, names)
	}
}

// wantCompleteReplies asks for text and a call of the tool, whole and streamed.
func wantCompleteReplies[Whole, Event any](t *testing.T, path, tool string) {
	t.Helper()
	model := stub.New(stub.Options{
		Script: stub.Script{Rules: []stub.Rule{{Replies: []stub.Reply{{Text: "a", Calls: []stub.Call{{Run: "b"}}}}}}},
	})
	ask := func(stream bool) string {
		body := fmt.Sprintf(`{"stream": %t, "input": "go", "messages": [{"role": "user", "content": "go"}], "tools": [%s]}`, stream, tool)
		reply := httptest.NewRecorder()
		model.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
		if reply.Code != http.StatusOK || strings.Contains(reply.Body.String(), "STUB-ERROR") {
			t.Fatal(reply.Body)
		}
		return reply.Body.String()
	}
	wantComplete[Whole](t, ask(false))
	for line := range strings.Lines(ask(true)) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" {
			wantComplete[Event](t, data)
		}
	}
}

func TestRepliesHaveEveryRequiredMember(t *testing.T) {
	const shell = `"name": "shell", "parameters": {"properties": {"command": {"type": "string"}}}`
	wantCompleteReplies[openai.ChatCompletion, openai.ChatCompletionChunk](t, "/chat/completions", `{"function": {`+shell+`}}`)
	wantCompleteReplies[anthropic.Message, anthropic.MessageStreamEventUnion](t, "/messages", `{"type": "bash_20250124", "name": "bash"}`)
	for _, kind := range []string{"function", "custom", "shell", "local_shell"} {
		wantCompleteReplies[responses.Response, responses.ResponseStreamEventUnion](t, "/responses", `{"type": "`+kind+`", `+shell+`}`)
	}

	entry, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/models/"+stub.ModelID, nil)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	stub.New(stub.Options{}).ServeHTTP(entry, request)
	wantComplete[anthropic.ModelInfo](t, entry.Body.String())
}

func TestAMissingMemberIsFound(t *testing.T) {
	var message anthropic.Message
	if err := json.Unmarshal([]byte(`{"content": [{"type": "tool_use"}]}`), &message); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(missing(reflect.ValueOf(message))); !strings.Contains(got, "ToolUseBlock.caller") {
		t.Errorf("it finds %s", got)
	}
}
