package record

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/report/events"
)

func TestTheFormsOfARequirement(t *testing.T) {
	listed, err := parseRequirements("r.txt",
		"# all\nR1\n- R2: text: more\nR3 text\nR4,text\n  path law: text\nR6\ttext\n* urn:x:7 text\nR8:\n")
	var got []string
	for _, r := range listed {
		got = append(got, r.ID+"="+r.Text)
	}
	if want := "R1=|R2=text: more|R3=text|R4=text|path law=text|R6=text|urn:x:7=text|R8="; strings.Join(got, "|") != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{
		"R1\n\nR1: again": `r.txt:3:1: "R1" is listed on line 1`, "# none": "lists no requirement", ": text": "r.txt:1:1: the line has no id",
	} {
		if _, err := parseRequirements("r.txt", text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAListFromMarkdownOrASpreadsheet(t *testing.T) {
	for name, text := range map[string]string{
		"table.md":     "# All\n```\n| ID | Text |\n|---|:--|\n| R1 | a, b |\n| `R2` | c |\n```\n",
		"marked.md":    "1. **R1**: a, b\n- [x] **R2:** c\n",
		"dashed.txt":   "R1 - a, b\nR2\u00a0c\n",
		"commas.csv":   "ID,Text,Owner\n\"R1\",\"a,\nb\",me\n,,\nR2, c\n",
		"european.CSV": "sep=;\nR1;a, b\nR2;c;\n",
		"tabs.tsv":     "Requirement\tText\nR1\ta, b\nR2\tc\n",
	} {
		listed, err := parseRequirements(name, text)
		if want := []Requirement{{ID: "R1", Text: "a, b", Listed: true}, {ID: "R2", Text: "c", Listed: true}}; !reflect.DeepEqual(listed,
			want) || err != nil {
			t.Errorf("%s gives %+v, %v", name, listed, err)
		}
	}
	if _, err := parseRequirements("r.csv", "R1,a\nR2,\"b\nR3,c\n"); !strings.Contains(fmt.Sprint(err), "r.csv:2") {
		t.Errorf("an open quote gives %v", err)
	}
}

func TestScenariosDecideWhereAnIDEnds(t *testing.T) {
	listed, _ := parseRequirements("r.txt", "R1 on error: retry\npath law: text\nR3 more: text\nR3\n")
	ResolveIDs(listed, []Scenario{{Requirements: []string{"R1", "path", "path law", "R3"}}})
	if got := listed[0].ID + "=" + listed[0].Text + "|" + listed[1].ID + "|" + listed[2].ID; got != "R1=on error: retry|path law|R3 more" {
		t.Error(got)
	}
}

func TestARequirementIsAsGoodAsItsWorstScenario(t *testing.T) {
	suite := []Scenario{
		{File: "a", Requirements: []string{"R10", "R2", "R3", "R4"}, Outcome: events.Passed}, {
			File: "b", Requirements: []string{"R2"}, Outcome: events.Failed,
		},
		{File: "c", Requirements: []string{"R4", "R5"}, Outcome: events.Skipped}, {File: "left out", Requirements: []string{"R3"}},
	}
	traced := Trace([]Requirement{{ID: "R9", Listed: true}}, suite, suite[:3])
	var got []string
	for _, r := range traced {
		got = append(got, r.ID+" "+string(r.Outcome))
	}
	if want := "R9 uncovered, R2 failed, R3 not-run, R4 passed, R5 skipped, R10 passed"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if fmt.Sprint(UncoveredIDs(traced), len(UnlistedIDs(traced))) != "[R9] 5" {
		t.Error(UncoveredIDs(traced), UnlistedIDs(traced))
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	manual, _ := os.ReadFile("../../../docs/reports.md")
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
					visit(field.Type)
					if !bytes.Contains(manual, []byte("`"+name)) {
						t.Errorf("docs/reports.md lacks %s, of %s", name, of.Name())
					}
				}
			}
		}
	}
	visit(reflect.TypeFor[Summary]())
	visit(reflect.TypeFor[Result]())
}

func FuzzRequirements(f *testing.F) {
	f.Add("r.txt", "# all\n- R1: text\nR2,text\n| R3 | text |\n")
	f.Add("r.csv", "ID;Text\nR1;\"text\"\n")
	f.Fuzz(func(t *testing.T, file, text string) {
		listed, err := parseRequirements(file, text)
		if traced := Trace(listed, nil, nil); err == nil && (len(listed) == 0 || len(UncoveredIDs(traced)) != len(listed)) {
			t.Errorf("%q gives %v", text, traced)
		}
	})
}
