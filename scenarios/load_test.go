package scenarios_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
	"github.com/twomachine/twomachine/topology"
)

func load(t *testing.T, text string) (*scenarios.Scenario, topology.Problems) {
	t.Helper()
	t.Chdir(t.TempDir())
	labtest.Write(t, "s.txtar", []byte(text))
	s, err := scenarios.Load(t.Context(), "s.txtar", compose.Options{})
	problems, bad := errors.AsType[topology.Problems](err)
	if !bad {
		labtest.Must(t, err)
		t.Cleanup(func() { labtest.Must(t, s.Close()) })
	}
	return s, problems
}

// Each line is wrong in one way, and all are in one file, to be reported at once.
func TestEveryMistakeHasAPlaceAndAFix(t *testing.T) {
	mistakes := []struct {
		line    string
		column  int
		message string
		fix     string
	}{
		{"Scenari: x", 1, "unknown header Scenari:", "did you mean Scenario?"},
		{"Timeout: soon", 10, `"soon" is not a duration`, "such as 500ms"},
		{"Evidence: proof", 11, "no class of evidence", "fixture"},
		{"  stdout early", 3, "stdout has no command before it", "run a command first"},
		{"Tags: late", 1, "comes after the first step", "move it up"},
		{"  exsts surface:x", 3, `unknown verb "exsts"`, "did you mean exists?"},
		{"given a phase", 1, `unknown verb "given"`, "did you mean Given?"},
		{"sleep 1", 1, `unknown verb "sleep"`, "eventually STEP"},
		{"cd /tmp", 1, `unknown verb "cd"`, "MACHINE$ LINE"},
		{"surface ls", 1, `unknown verb "surface"`, "write surface$ LINE"},
		{"surface: ls", 1, "neither a header nor a step", "write surface$ LINE"},
		{"!exists surface:x", 1, "unknown verb", "a space after !"},
		{"  -- surface:x --", 3, "unknown verb", "not indented"},
		{"model sow x", 1, `unknown verb "model sow"`, "did you mean model saw?"},
		{"engin$ true", 1, `unknown machine "engin"`, "did you mean engine?"},
		{"link surface engin drop", 14, `unknown machine "engin"`, "did you mean engine?"},
		{"link engine engine drop", 13, "no link to itself", "the other end"},
		{"link surface engine", 1, "link lacks its FAULT", "link A B FAULT [after SIZE]"},
		{"link surface engine rest", 21, `unknown fault "rest"`, "did you mean reset?"},
		{"link surface engine delay", 1, "lacks its round trip", "link A B FAULT"},
		{"link surface engine delay 50", 27, "not a duration", "500ms"},
		{"link surface engine loss 101%", 26, "not a percentage", "0% to 100%"},
		{"link surface engine rate 10mbps", 26, "not a rate", "10mbit"},
		{"link surface engine stall after 0", 33, "not a size", "1MiB"},
		{"link surface engine stall 5s", 27, "too many arguments", "[after SIZE]"},
		{"link surface engine reset one-way", 21, "reset cannot be one-way", "stall, drop, delay, loss and rate"},
		{"link surface engine one-way drop", 21, `unknown fault "one-way"`, "link A B drop one-way"},
		{"link surface engine drop oneway", 26, "too many arguments", "did you mean one-way?"},
		{"link surface engine drop after 1M one-way", 35, "too many arguments", "before after SIZE"},
		{"link engine model mtu 67", 23, "not a size that an IP link can have", "at least 68"},
		{"link engine model mtu 1500", 23, "would lose nothing", "below 1500"},
		{"link surface engine crash engine", 21, "crash needs after SIZE", "write: crash M"},
		{"link surface engine freeze after 1M", 1, "freeze lacks its machine", "link A B freeze M after SIZE"},
		{"link surface engine kill engine after 1M", 1, "kill lacks its machine or its NAME", "link A B kill M NAME after SIZE"},
		{"link surface engine kill engin scp after 1M", 26, `unknown machine "engin"`, "did you mean engine?"},
		{"link surface engine kill engine bin/scp after 1M", 33, "not a program's base name", "such as sleep"},
		{"link engine model wait", 1, "nothing to wait for", "reset after 1MiB"},
		{"move engin", 6, `unknown machine "engin"`, "did you mean engine?"},
		{"! link surface engine drop", 1, "cannot take !, ? or require", "remove the prefix"},
		{"thaw engine", 1, "cannot thaw engine, which is running", "remove the step"},
		{"boot engine", 1, "cannot boot engine, which is running", "remove the step"},
		{"terminal engine$ top", 10, "lacks a name for its job", "terminal JOB M$ LINE"},
		{"engine$true", 1, "runs into its prompt", "a space after engine$"},
		{"engine$", 1, "no command", "a line of shell"},
		{`! engine$ echo "a'b" 'c`, 22, "the quote ' is never closed", "close it"},
		{"exists laptop:x", 8, `unknown machine "laptop"`, "engine, model, surface"},
		{"exists notes.txt", 8, "names no machine", "surface:notes.txt"},
		{"exists surface:é/$engine_hom", 18, "unknown variable $engine_hom", "did you mean $engine_home?"},
		{"stdout $later", 8, "unknown variable $later", "capture or env"},
		{"capture later a b", 15, `unknown job "a"`, "start it first"},
		{`stdout "open`, 8, `the quote " is never closed`, "close it"},
		{`stdout end\`, 11, "ends in a backslash", "one line"},
		{"stdout ${x:-y}", 8, "${ is not followed", "${NAME}"},
		{"stdout $(pwd)", 8, "cannot run a command", "capture"},
		{"stdout two words", 12, "too many arguments", "put TEXT in quotes"},
		{"stdout", 1, "lacks its TEXT", "write: stdout TEXT"},
		{"stdout ''", 8, "is empty", "-exact ''"},
		{"stdout -re '('", 12, "missing closing )", "drop -re"},
		{"stdout -exct x", 8, `no option "-exct"`, "did you mean -exact?"},
		{"stdout -count many x", 15, `"many" is not a number`, "0 or more"},
		{"stdout -exact -count 1 x", 22, "cannot go together", "one of the two"},
		{"status 256", 8, "not a number from 0 to 255", "give a number"},
		{"same surface:x", 1, "lacks its M:PATH", "write: same M:PATH M:PATH"},
		{"capture engine_home", 9, "is set by the lab", "another name"},
		{"capture 1st", 9, "cannot name a variable", "letters"},
		{"env NAME", 5, "not an assignment", "NAME=VALUE"},
		{"timeout 5", 9, "not a duration", "a unit"},
		{"eventually stdout x", 1, "cannot change", "before a command"},
		{"! eventually exists surface:x", 3, "eventually cannot follow !", "in this order"},
		{"eventually ? exists surface:x", 1, "always holds", "remove"},
		{"! copy surface:x engine:x", 1, "neither a command nor a check", "remove the prefix"},
		{"require", 8, "no step", "a command or a check"},
		{"start surface$ true", 7, "lacks a name for its job", "start JOB M$ LINE"},
		{"start job true", 11, "lacks its M$ LINE", "start JOB M$ LINE"},
		{"start job surface$ true", 7, "has not been waited for", "another name"},
		{"wait jbo", 6, `unknown job "jbo"`, "did you mean job?"},
		{"eventually ! expect job x", 1, "cannot change", ""},
		{"signal job TREM", 12, `unknown signal "TREM"`, "did you mean TERM?"},
		{"press job ctrl+c", 11, `unknown key "ctrl+c"`, "did you mean ctrl-c?"},
		{"running engine /bin/sleep", 16, "not a program's base name", "such as sleep"},
		{"skip", 1, "lacks its REASON", "skip REASON"},
		{"-- laptop:x --", 4, `unknown machine "laptop"`, "use one of"},
		{"-- surface:dir/ --", 4, "names a folder", "a file's name"},
		{"-- ../outside --", 4, "not a name that can be unpacked", "no .."},
		{"-- in/../../outside --", 4, "not a name that can be unpacked", "no .."},
		{"-- /etc/outside --", 4, "not a name that can be unpacked", "relative"},
		{"-- surface:a/b --\n-- surface:./a/b --", 4, "clashes with the one on line", "rename"},
		{"-- surface:a --", 4, "clashes with the one on line", "rename"},
	}
	var text string
	lines := map[int]int{}
	for i, m := range mistakes {
		text += m.line + "\n"
		lines[i] = strings.Count(text, "\n")
	}
	_, problems := load(t, text)
	for i, m := range mistakes {
		at := slices.IndexFunc(problems, func(p topology.Problem) bool { return p.Pos.Line == lines[i] })
		if at < 0 {
			t.Errorf("nothing is said of %q", m.line)
			continue
		}
		p := problems[at]
		if p.Pos.File != "s.txtar" || p.Pos.Column != m.column || !strings.Contains(p.Message, m.message) || p.Fix == "" ||
			!strings.Contains(p.Fix, m.fix) {
			t.Errorf("%s\n got %s\nwant column %d: %s\n  fix: %s", m.line, p, m.column, m.message, m.fix)
		}
	}
	if len(problems) != len(mistakes)+1 { // the line with the unknown job has an argument too many
		t.Errorf("%d problems for %d mistakes:\n%v", len(problems), len(mistakes), problems)
	}
}

func TestRefusedWhole(t *testing.T) {
	for want, text := range map[string]string{
		"s.txtar:1:1: the scenario has no steps":                               "",
		"s.txtar:2:15: the byte 0xE9 is not UTF-8 text":                        "\nsurface$ echo \xe9\n",
		"s.txtar: the file is larger than the limit of 16 MiB":                 strings.Repeat("#\n", 8<<20+1),
		"s.txtar:10001:1: the scenario has more than the limit of 10000 steps": strings.Repeat("surface$ true\n", 10_001),
		"s.txtar:101:1: too many problems":                                     strings.Repeat("prose\n", 5000),
		"s.txtar:1:909: too many problems":                                     "Traits:" + strings.Repeat(" engine=x", 5000),
		"s.txtar:2:4: the file's name is longer than the limit of 4096 bytes": "surface$ true\n-- surface:" +
			strings.Repeat("a/", 5000) + "x --\n",
		"s.txtar:1:1: the lab has no model": "model hold\n-- compose.yaml --\nservices: {surface: {}}\n",
	} {
		if _, problems := load(t, text); !strings.Contains(problems.Error(), want) {
			t.Errorf("want %s, got:\n%.500s", want, problems.Error())
		}
	}
}

func TestAnInlineComposeFileIsBlamedAtItsLine(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	_, problems := load(t, "surface$ true\nexsts surface:x\n-- note --\n\n-- compose.yaml --\nservices:\n  surface:\n    imgae: x\n")
	labtest.Contains(t, problems.Error(), "s.txtar:2:1: unknown verb", "s.txtar:8:5: ", "did you mean image?")
	if left, _ := filepath.Glob(temp + "/twomachine*"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestWhereTheTopologyComesFrom(t *testing.T) {
	t.Parallel()
	dir := labtest.Files(t, `
services: {parent: {x-twomachine: {role: surface}}}
-- beside.txtar --
timeout 1s
-- below/default.txtar --
timeout 1s
`)
	labtest.Write(t, dir+"/inline.txtar", []byte("timeout 1s\n-- compose.yaml --\nservices: {inline: {x-twomachine: {role: engine}}}\n"))
	for _, c := range []struct {
		file  string
		given []string
		want  string
	}{
		{"beside.txtar", nil, "parent"},
		{"inline.txtar", nil, "inline"},
		{"below/default.txtar", nil, "surface engine model"},
		{"inline.txtar", []string{dir + "/compose.yaml"}, "parent"},
	} {
		s, err := scenarios.Load(t.Context(), filepath.Join(dir, c.file), compose.Options{Files: c.given})
		labtest.Must(t, err)
		if got := strings.Join(s.Topology.Names(), " "); got != c.want {
			t.Errorf("%s with %v runs on %s, want %s", c.file, c.given, got, c.want)
		}
		labtest.Must(t, s.Close())
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "Scenario: café au lait\nRequirements: R1, R 2\nTags: a b,c\nPrograms: git\nGiven it\n  only two:x\n  two$ true\n" +
		"-- two:x --\n-- compose.yaml --\nservices:\n  two: {x-twomachine: {role: engine}}\n"
	wide := func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = append(data, byte(unit), byte(unit>>8))
		}
		return string(data)
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": crlf, "UTF-16": wide("\ufeff" + crlf), "UTF-16 unmarked": wide(clean),
		"no final newline": strings.TrimSpace(clean), "trailing blanks": strings.ReplaceAll(clean, "\n", " \n"),
		"tabs": strings.NewReplacer("  only ", "\tonly\t", "  two$ ", "\ttwo$\t", "Tags: ", "Tags:\t").Replace(clean),
	} {
		s, problems := load(t, text)
		if problems != nil {
			t.Errorf("%s: %v", name, problems)
			continue
		}
		got := fmt.Sprintf("%q %q %q %d %v", s.Title, s.Requirements, s.Tags, s.Steps(), s.Topology.Machine("two").Programs)
		if want := `"café au lait" ["R1" "R 2"] ["a" "b" "c"] 2 [{git s.txtar:4:11}]`; got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestFind(t *testing.T) {
	t.Chdir(labtest.Files(t, "-- b.txtar --\n-- a/c.txtar --\n-- a/notes.md --\n-- .git/x.txtar --\n-- vendor/x.txtar --\n"+
		"-- empty/readme --\n"))
	labtest.Must(t, os.Symlink("a", "link"))
	files, err := scenarios.Find("b.txtar", ".", "a/notes.md", "link")
	if got := strings.Join(files, " "); got != "b.txtar a/c.txtar a/notes.md link/c.txtar" || err != nil {
		t.Errorf("found %s, error %v", got, err)
	}
	_, err = scenarios.Find("absent", "empty")
	labtest.Fails(t, err, "absent: no such file", "empty: no scenario", "twomachine init")
}

func FuzzLoad(f *testing.F) {
	files, _ := filepath.Glob("testdata/*/*.txtar")
	for _, file := range files {
		text, err := os.ReadFile(file)
		labtest.Must(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "compose.y") {
			return // which could name any file of the host
		}
		file := filepath.Join(t.TempDir(), "s.txtar")
		labtest.Write(t, file, []byte(text))
		s, err := scenarios.Load(t.Context(), file, compose.Options{})
		if err == nil {
			labtest.Must(t, s.Close())
			return
		}
		problems, bad := errors.AsType[topology.Problems](err)
		if !bad || slices.ContainsFunc(problems, func(p topology.Problem) bool { return p.Pos.Line == 0 || p.Pos.Column == 0 || p.Fix == "" }) {
			t.Errorf("an error with no place or no fix: %v", err)
		}
	})
}

func TestWhereTheScriptComesFrom(t *testing.T) {
	t.Parallel()
	const bad, inline = "rules: [reply: {txt: x}]\n", "surface$ true\n-- model.yaml --\nrules:\n  - reply: {txt: x}\n"
	for want, archive := range map[string]string{
		"model.yaml:1:17: unknown key": "-- model.yaml --\n" + bad,
		"named.yaml:1:17: unknown key": "services: {surface: {}, model: {x-twomachine: {script: named.yaml}}}\n-- model.yaml --\n" +
			"-- named.yaml --\n" + bad,
		"s.txtar:4:13: unknown key":     "services: {surface: {}, model: {}}\n-- model.yaml --\n",
		"absent.yaml does not exist":    "services: {surface: {}, model: {x-twomachine: {script: absent.yaml}}}\n",
		"s.txtar:2:1: with a real prov": "",
	} {
		dir, text := labtest.Files(t, archive), "surface$ true\n"
		if strings.HasPrefix(want, "s.txtar:4") {
			text = inline
		} else if strings.Contains(want, "real") {
			text = "Evidence: real-provider\nmodel hold\n"
		}
		labtest.Write(t, filepath.Join(dir, "s.txtar"), []byte(text))
		_, err := scenarios.Load(t.Context(), filepath.Join(dir, "s.txtar"), compose.Options{})
		labtest.Fails(t, err, want, "fix: ")
	}
}
