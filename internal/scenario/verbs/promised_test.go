package verbs

import (
	"testing"

	"github.com/twomachine/twomachine/internal/scenario/fault"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func TestPromisedSteps(t *testing.T) {
	var lines []string
	add := func(kind string, names ...string) {
		for _, name := range names {
			lines = append(lines, kind+" "+name)
		}
	}
	add("header", syntax.HeaderNames...)
	add("variable", "$model_url", "$M"+syntax.PasswordVariable)
	for _, suffix := range syntax.MachineVariables {
		add("variable", "$M"+suffix)
	}
	add("fault", fault.Names()...)
	for _, topic := range reference() {
		rows := [][]string{{"Form", "Meaning"}}
		for _, e := range topic.entries {
			add("step", e.synopsis)
			rows = append(rows, []string{"`" + e.synopsis + "`", e.about})
		}
		labtest.Generated(t, "docs/scenarios.md", topic.title, rows)
	}
	labtest.Promised(t, "scenario.txt", lines)
}
