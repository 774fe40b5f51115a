package stub_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestToolsAreTheClientsOwn(t *testing.T) {
	type offer = []json.RawMessage
	const argv = `{"properties": {"command": {"type": "array", "items": {"type": "string"}}}}`
	const demanding = `{"required": ["cmd", "why", "n", "safe", "mode", "dir", "env", "args", "tty"], "properties": {
		"cmd": {"type": "string"}, "why": {"type": "string"}, "n": {"type": "integer"}, "safe": {"type": "boolean"},
		"mode": {"enum": ["quick", "slow"]}, "dir": {"type": ["string", "null"]}, "env": {"type": "object"},
		"args": {"type": "array"}, "tty": {"type": "boolean", "default": true}, "optional": {"type": "string"}}}`
	s := serve(t, 0)
	for _, c := range []struct {
		name, send string
		tools      offer
		want       string
	}{
		{"capitals", "PROBE-PWD", offer{tool("Bash", takes("command"))}, `Bash {"command":"pwd"}`},
		{"camel case", "PROBE-PWD", offer{tool("runTerminalCmd", takes("commandLine"))}, `runTerminalCmd {"commandLine":"pwd"}`},
		{"best word", "PROBE-PWD", offer{tool("run", takes("script")), tool("local_shell", takes("cmd"))}, `local_shell {"cmd":"pwd"}`},
		{
			"shortest name", "PROBE-READ a",
			offer{tool("read_notebook", takes("path")), tool("read_file", takes("file_path"))}, `read_file {"file_path":"a"}`,
		},
		{"schema must fit", "PROBE-PWD", offer{tool("bash_output", takes("id")), tool("exec", takes("cmd"))}, `exec {"cmd":"pwd"}`},
		{"argv", "PROBE-RUN a | b", offer{tool("shell", argv)}, `shell {"command":["sh","-c","a | b"]}`},
		{"write", "PROBE-WRITE a b", offer{tool("create_file", takes("filePath", "file_text"))}, `create_file {"filePath":"a","file_text":"b"}`},
		{"not an image viewer", "PROBE-READ a", offer{tool("view_image", takes("path")), tool("sh", takes("cmd"))}, `sh {"cmd":"cat a"}`},
		{"other required arguments", "PROBE-PWD", offer{tool("exec", demanding)},
			`exec {"args":[],"cmd":"pwd","dir":null,"env":{},"mode":"quick","n":0,"safe":false,"tty":true,"why":"scripted probe"}`},
		{"no tools", "PROBE-PWD", nil, "STUB-ERROR: PROBE-PWD needs a shell tool, and none that the request offers fits"},
		{
			"odd schema", "PROBE-RUN x", offer{tool("shell", "true")},
			"STUB-ERROR: PROBE-RUN needs a shell tool, and none that the request offers fits",
		},
		{"part of a word", "PROBE-READ a", offer{tool("thread", takes("path"))},
			"STUB-ERROR: PROBE-READ needs a read or shell tool, and none that the request offers fits"},
		{"nowhere for the text", "PROBE-WRITE a b", offer{tool("create_folder", takes("path"))},
			"STUB-ERROR: PROBE-WRITE needs a write or shell tool, and none that the request offers fits"},
	} {
		equal(t, c.name, s.ask(t, request{Messages: []message{user(c.send)}, Tools: c.tools}).String(), c.want)
	}
}

func TestAShellStandsInForReadAndWrite(t *testing.T) {
	s, home, dir := serve(t, 0), t.TempDir(), t.TempDir()
	run := func(send string) string {
		got := s.ask(t, request{Messages: []message{user(send)}, Tools: usualTools[:1]})
		if len(got.ToolCalls) != 1 {
			t.Fatalf("%s: got %q, want a call", send, got)
		}
		var args struct{ Command string }
		must(t, json.Unmarshal([]byte(got.ToolCalls[0].Function.Arguments), &args))
		cmd := exec.Command("sh", "-c", args.Command)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+home)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v: %s", args.Command, err, out)
		}
		return string(out)
	}
	const text = `it's 100%s $HOME \n`
	for path, file := range map[string]string{
		"plain.txt":   filepath.Join(dir, "plain.txt"),
		`"it's $a *"`: filepath.Join(dir, "it's $a *"),
		"'~/at home'": filepath.Join(home, "at home"),
		"-n":          filepath.Join(dir, "-n"),
	} {
		run("PROBE-WRITE " + path + " " + text)
		written, err := os.ReadFile(file)
		must(t, err)
		equal(t, "written to "+path, string(written), text)
		equal(t, "read from "+path, run("PROBE-READ "+path), text)
	}
}
