package stub_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/stub"
)

const (
	claudeCode = "User-Agent: claude-cli/2.0.0 (external, cli)"
	opencode   = "User-Agent: opencode/1.0.0"
	plainSDK   = "User-Agent: OpenAI/Go 3.0.0"
)

func codex(kind, source string) string {
	return `X-Codex-Turn-Metadata: {"request_kind": "` + kind + `", "thread_source": "` + source + `"}`
}

// chat builds a request from more members, and messages as "role: text".
func chat(members string, messages ...string) string {
	for i, m := range messages {
		role, text, _ := strings.Cut(m, ": ")
		messages[i] = `{"role": "` + role + `", "content": ` + quoted(text) + `}`
	}
	return `{` + members + `"messages": [` + strings.Join(messages, ", ") + `]}`
}

func format(schema string) string {
	return `"response_format": {"type": "json_schema", "json_schema": {"schema": ` + schema + `}}, `
}

var (
	withTools = `"tools": [` + string(usualTools[0]) + `], `
	// compactionPrompt has the length and the opening of a client's.
	compactionPrompt = "Answer in text alone. Now write a detailed summary of the conversation so far. " +
		strings.Repeat("Leave nothing out. ", 6)
)

func TestSideRequestsAreNotHeldMatchedOrListed(t *testing.T) {
	const title, summary = "Scripted session", "STUB-SUMMARY: "
	for _, c := range []struct{ name, header, body, want string }{
		{"a declared compaction", codex("compaction", "user"), chat(withTools, "user: PROBE-PWD"), summary},
		{"a declared title", codex("turn", "thread_title"), chat(withTools, "user: PROBE-PWD"), title},
		{"a declared warm-up", codex("prewarm", "user"), chat(withTools, "user: PROBE-PWD"), "OK"},
		{"a feature's thread", codex("turn", "feature"), chat(format(takes("recap")), "user: PROBE-PWD"), `{"recap":`},
		{"a declared class", "X-Claude-Code-Request-Class: auxiliary", chat(withTools, "user: PROBE-PWD"), "OK"},
		{"a probe of the quota", plainSDK, chat(`"max_tokens": 1, `, "user: quota"), "OK"},
		{"a title's schema", plainSDK, chat(format(takes("title")), "user: Name this: PROBE-PWD"), `{"title":"Scripted session"}`},
		{"an agent's schema with a title", claudeCode, chat(format(takes("title", "branch")), "user: PROBE-PWD"), `{"branch":`},
		{"a lead-in", opencode, chat("", "system: s", "user: Name it:\n", "user: PROBE-PWD"), title},
		{"a lead-in, through a proxy", plainSDK, chat("", "system: s", "user: Write a title for this session:\n", "user: PROBE-PWD"), title},
		{"a system prompt for titles", plainSDK, chat("", "system: Generate a short title for this conversation.", "user: PROBE-PWD"), title},
		{"a title by its words", plainSDK, chat("", "user: Write a short title for this chat: hello"), title},
		{"compaction with tools", claudeCode, chat(withTools, "user: PROBE-PWD", "assistant: a", "user: "+compactionPrompt), summary},
		{"compaction by any client", plainSDK, chat("", "user: PROBE-PWD", "assistant: a", "user: "+compactionPrompt), summary},
		{"compaction that quotes markers", opencode, chat("", "user: "+compactionPrompt+"\nUser: PROBE-PWD"), summary},
		{
			"compaction with tools that quotes markers", claudeCode,
			chat(withTools, "assistant: a", "user: "+compactionPrompt+"\nUser: PROBE-PWD"), summary,
		},
		{
			"a recap that quotes a marker", claudeCode,
			chat(withTools, "user: Describe your most recent action.\nNot \"Ran PROBE-PWD\" again."), "OK",
		},
		{"a suggestion", claudeCode, chat(withTools, "user: PROBE-PWD", "assistant: a", "user: [SUGGESTION MODE: guess]"), "OK"},
		{"an agent with no tools", opencode, chat("", "user: PROBE-PWD", "assistant: a", "user: words never seen"), "OK"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := serveRules(t, rule("", stub.Reply{Status: 500}))
			s.Hold()
			defer s.Release()
			got := s.said(t, chatPath, c.body, c.header)
			equal(t, got+" begins with "+c.want, strings.HasPrefix(got, c.want), true)
			equal(t, "counts", s.Counts(), stub.Counts{Side: 1})
		})
	}
}

func TestTurnsThatLookLikeSideRequests(t *testing.T) {
	for _, c := range []struct{ name, header, body string }{
		{"no tools", plainSDK, chat("", "user: PROBE-PWD")},
		{"no marker", plainSDK, chat("", "system: Be brief.", "user: hello")},
		{"two messages", plainSDK, chat("", "system: Be brief.", "user: Some context:\n", "user: PROBE-ECHO")},
		{"a title in the system prompt", plainSDK, chat("", "system: Your job title is helper in this chat.", "user: PROBE-ECHO")},
		{"one token", plainSDK, chat(`"max_tokens": 1, `, "user: PROBE-ECHO")},
		{"a schema", plainSDK, chat(format(takes("title", "author")), "user: PROBE-ECHO")},
		{"a marker after the words", plainSDK, chat("", "user: "+compactionPrompt+"PROBE-ECHO")},
		{"an agent's marker after the words", opencode, chat(withTools, "assistant: a", "user: "+compactionPrompt+"PROBE-WRITE NOTES.md done")},
		{"a marker on a later line", claudeCode, chat(withTools, "assistant: a", "user: "+compactionPrompt+"\nPROBE-WRITE NOTES.md done")},
		{
			"a marker after a recap's words", claudeCode,
			chat(withTools, "user: Describe your most recent action in log.txt: PROBE-WRITE log.txt x"),
		},
		{"Claude Code's words from another agent", opencode, chat(withTools, "user: Describe your most recent action")},
		{"a marker before the words", claudeCode, chat(withTools, "assistant: a", "user: PROBE-ECHO "+compactionPrompt)},
		{"a person who wants a summary", claudeCode, chat(withTools, "user: a", "assistant: b", "user: Summarize this conversation")},
		{"a person who wants a title", claudeCode, chat(withTools, "user: Write a title for this session")},
		{"an earlier compaction", claudeCode, chat(withTools, "assistant: a", "user: "+compactionPrompt, "assistant: b", "user: go on")},
		{"an agent with no tools, and a marker", opencode, chat("", "system: s", `user: "PROBE-ECHO hello"`)},
		{"an agent with no tools, and notes", claudeCode, chat("", "user: <system-reminder>x</system-reminder>hello")},
		{"a declared turn with a schema", codex("turn", "user"), chat(format(takes("title")), "user: hello")},
		{"a subagent", codex("turn", "subagent"), chat(withTools, "user: hello")},
	} {
		s := serveRules(t, rule("", stub.Reply{Text: "a turn"}))
		equal(t, c.name, s.said(t, chatPath, c.body, c.header), "a turn")
	}
}

func TestSideAnswersFollowTheSchema(t *testing.T) {
	s := serve(t, 0)
	for schema, want := range map[string]string{
		`{"type": "string", "maxLength": 6}`:                          `"Script"`,
		`{"type": ["string", "null"], "minLength": 18}`:               `"Scripted session.."`,
		`{"type": "integer", "exclusiveMinimum": 2}`:                  `3`,
		`{"type": "array", "minItems": 2, "items": {"enum": [7, 8]}}`: `[7,7]`,
		`{"anyOf": [{"const": true}, {"type": "null"}]}`:              `true`,
		`{"$ref": "#/$defs/flag"}`:                                    `{"on":false}`,
		`{"$ref": "#/$defs/loop"}`:                                    `null`,
	} {
		whole := `{"properties": {"title": ` + schema + `}, "$defs": {"loop": {"$ref": "#/$defs/loop"},
			"flag": {"type": "object", "required": ["on"], "properties": {"on": {"type": "boolean"}}}}}`
		equal(t, schema, s.said(t, chatPath, chat(format(whole), "user: hello")), `{"title":`+want+`}`)
	}
}

func TestCountingAndCompaction(t *testing.T) {
	s := serve(t, 0)
	s.Hold()
	defer s.Release()
	body := anyDialect("PROBE-ECHO hello", false)
	equal(t, "messages", s.send(t, messagesPath+"/count_tokens", body).text(t), `{"input_tokens":5}`+"\n")
	equal(t, "responses", s.send(t, responsesPath+"/input_tokens", body).text(t), `{"object":"response.input_tokens","input_tokens":5}`+"\n")
	contains(t, s.send(t, responsesPath+"/compact", body).text(t), `"object":"response.compaction"`,
		`"text":"PROBE-ECHO hello"`, `"type":"compaction"`)
	contains(t, s.send(t, messagesPath, `{"compaction": {"type": "summarize"}, `+body[1:]).text(t), `"stop_reason":"compaction"`)

	var items []string
	for _, e := range s.send(t, responsesPath,
		`{"stream": true, "input": [{"role": "user", "content": "PROBE-PWD"}, {"type": "compaction_trigger"}]}`).events(t) {
		if e.Type == "response.output_item.done" {
			items = append(items, e.Item.Type)
		}
	}
	equal(t, "items for a trigger", strings.Join(items, " "), "compaction")
	equal(t, "counts", s.Counts(), stub.Counts{Side: 5})
}
