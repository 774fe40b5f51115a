package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func TestKeyIsABearerTokenAndStaysOutOfErrors(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": {"message": "%s got %s"}}`, r.URL.Path, r.Header.Get("Authorization"))
	}))
	defer server.Close()
	_, err := model{baseURL: server.URL + "/v1/", key: testKey}.complete(t.Context(), nil, nil)
	wantText(t, fmt.Sprint(err), "the model answered 401 Unauthorized: /v1/chat/completions got Bearer [key]")
}

func events(data ...string) io.Reader {
	return strings.NewReader(": a comment\n\ndata: " + strings.Join(data, "\n\ndata: ") + "\n\n")
}

func TestToolCallsArePiecedTogether(t *testing.T) {
	t.Parallel()
	got, err := readReply(events(
		`{"choices": [{"delta": {"content": "Looking."}}]}`,
		`{"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "read", "arguments": "{"}}]}}]}`,
		`{"choices": [{"delta": {"tool_calls": [{"index": 1, "id": "b", "function": {"name": "shell", "arguments": "{}"}}]}}]}`,
		`{"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "}"}}]}}]}`,
		`{"choices": []}`, "[DONE]"), func(string) {})
	must(t, err)
	want := message{Role: "assistant", Content: "Looking.", ToolCalls: []toolCall{
		{"a", "function", functionCall{"read", "{}"}}, {"b", "function", functionCall{"shell", "{}"}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBrokenReplies(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		`{"choices": [{"delta": {"content": "half"}}]}`:            "the model's reply was cut short",
		`{"error": {"message": "overloaded"}}`:                     "the model failed: overloaded",
		`{"choices": [{"delta": {"tool_calls": [{"index": 5}]}}]}`: "tool call 5 out of order",
		`<html>`: "reading the model's reply: invalid character",
	} {
		_, err := readReply(events(data), func(string) {})
		wantText(t, fmt.Sprint(err), want)
	}
}

func TestJournalKeepsConcurrentTurnsWhole(t *testing.T) {
	t.Parallel()
	j := journal(t.TempDir() + "/talk")
	const writers = 16
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			text := strings.Repeat(fmt.Sprint(i, " "), 10_000)
			if err := j.append([]message{{Role: "user", Content: text}, {Role: "assistant", Content: text}}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	got, err := j.read()
	if err != nil || len(got) != 2*writers {
		t.Fatalf("read %d messages, %v; want %d", len(got), err, 2*writers)
	}
	for i := 0; i < len(got); i += 2 {
		if got[i].Content != got[i+1].Content {
			t.Errorf("message %d is followed by another turn's", i)
		}
	}
}

func TestJournalSurvivesACutLine(t *testing.T) {
	t.Parallel()
	for _, cut := range []string{`{"tu`, `{"turn":[{"role":"us`} {
		name := t.TempDir() + "/talk"
		put(t, name, cut)
		j, err := openJournal(name)
		must(t, err)
		want := []message{{Role: "user", Content: "hello"}}
		must(t, j.append(want))
		if got, err := j.read(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("after %s, read %+v, %v; want %+v", cut, got, err, want)
		}
	}
}

func TestAnotherKindOfFileIsNotAJournal(t *testing.T) {
	t.Parallel()
	name := t.TempDir() + "/notes.txt"
	put(t, name, "buy milk\n")
	_, err := openJournal(name)
	wantText(t, fmt.Sprint(err), name+":1: this is not a journal of lane's")
}
