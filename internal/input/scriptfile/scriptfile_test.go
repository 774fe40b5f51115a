package scriptfile_test

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/input/scriptfile"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/stub"
	"github.com/twomachine/twomachine/topology"
)

func read(t *testing.T, text string) (stub.Script, topology.Problems) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "model.yaml")
	labtest.Write(t, file, []byte(text))
	script, err := scriptfile.Read(topology.Script{File: file})
	problems, bad := errors.AsType[topology.Problems](err)
	if !bad {
		labtest.Must(t, err)
	}
	return script, problems
}

const everyKey = `version: 1
x-busy: &busy {status: 429, retry_after: 2, text: slow down}
rules:
  - {message: 404, turn: 2, times: 1, reply: *busy}
  - message_re: 'fix (?P<file>\S+)'
    reply:
      - {read: "${file}", text: looking}
      - calls:
          - run: echo $HOME
          - {write: empty, content: ""}
          - {tool: edit, arguments: {path: "<${file}>", line: 3, all: true, none: null, tags: [a, "1"]}}
          - {tool: raw, arguments: '{"a": 1}'}
      - done
  - {result: denied, reply: {text: no, pause: 500ms, cut_after: 2, gather: 3}}
  - {result_re: ^x, reply: {text: y, broken_json: true}}
`

func TestEveryKey(t *testing.T) {
	want := stub.Script{Rules: []stub.Rule{
		{Message: "404", Turn: 2, Times: 1, Replies: []stub.Reply{{Status: 429, RetryAfter: 2 * time.Second, Text: "slow down"}}},
		{MessageRE: `fix (?P<file>\S+)`, Replies: []stub.Reply{
			{Text: "looking", Calls: []stub.Call{{Read: "${file}"}}},
			{Calls: []stub.Call{
				{Run: "echo $HOME"}, {Write: "empty"},
				{Tool: "edit", Arguments: `{"path":"<${file}>","line":3,"all":true,"none":null,"tags":["a","1"]}`},
				{Tool: "raw", Arguments: `{"a": 1}`},
			}},
			{Text: "done"},
		}},
		{Result: "denied", Replies: []stub.Reply{{Text: "no", Pause: 500 * time.Millisecond, CutAfter: 2, Gather: 3}}},
		{ResultRE: "^x", Replies: []stub.Reply{{Text: "y", BrokenJSON: true}}},
	}}
	for _, text := range []string{everyKey, "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n"), "---\n" + everyKey + "---\n"} {
		if got, problems := read(t, text); problems != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v\n got %+v\nwant %+v", problems, got, want)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, problems := read(t, `version: 2
rules:
  - mesage: hi
    reply: x
  - message_re: '('
    reply: x
  - message: hi
  - {turn: first, reply: x}
  - reply:
      - run: ls
      - {text: x, pause: 5}
  - reply: {status: 42}
  - reply: ${nosuch}
  - {message: a, message: b, reply: x}
  - message:
    reply: x
  - just text
`)
	want := []string{
		"1:10: this twomachine cannot read a script of version 2", `3:5: unknown key "mesage" in a rule`, "5:5: ", "7:5: ", "8:12: ",
		`11:26: "5" is not a duration`, "12:13: ", "13:", "14:18: a rule has message twice", "15:", "17:5: a rule must be a mapping",
	}
	if len(problems) != len(want) {
		t.Fatalf("want %d problems, got:\n%v", len(want), problems)
	}
	for i, p := range problems {
		labtest.Contains(t, p.String(), "model.yaml:"+want[i], "\n  fix: ")
	}
}

func TestFilesThatAreNoScript(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "1:1: the script is empty",
		"- reply: x":                  "1:1: a script must be a mapping",
		"```yaml\nrules: []\n```":     "1:1: not valid YAML: the file begins with a Markdown fence",
		"rules: {reply: x}":           "1:8: rules must be a list",
		"rules:\n\t- reply: x":        "2:1: not valid YAML",
		"rules: []\n---\nrules: []":   "3:1: a script is one YAML document",
		`rules: [{message_re: "\d"}]`: "single quotes",
		"rules: [reply: {tool: t, arguments: &a [*a]}]": "nested too deeply",
	} {
		_, problems := read(t, text)
		labtest.Fails(t, problems.Err(), want)
	}
	bomb := "x-0: &a0 [x, x, x, x]\n"
	for i := range 9 {
		level := strings.NewReplacer("N", string(rune('1'+i)), "P", string(rune('0'+i)))
		bomb += level.Replace("x-N: &aN [*aP, *aP, *aP, *aP, *aP, *aP, *aP, *aP]\n")
	}
	_, problems := read(t, bomb+"rules: [reply: {tool: t, arguments: {a: *a9}}]")
	labtest.Fails(t, problems.Err(), "too large once its aliases are filled in")
}

func FuzzRead(f *testing.F) {
	f.Add(everyKey)
	f.Fuzz(func(t *testing.T, text string) {
		script, problems := read(t, text)
		if problems == nil && len(script.Check()) > 0 {
			t.Errorf("a script that fails its check was accepted: %v", script.Check())
		}
		for _, p := range problems {
			if p.Fix == "" {
				t.Errorf("no fix: %v", p)
			}
		}
	})
}
