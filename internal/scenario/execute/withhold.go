package execute

import (
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
)

// withheld stands in for text that may hold a secret whose value is not known.
const withheld = "[withheld]"

// withhold removes from an event all that a machine has printed or named. quotes holds the descriptions of
// failures that quote a machine.
func withhold(event events.Event, quotes map[string]bool) events.Event {
	switch e := event.(type) {
	case events.StepEnded:
		e.Output, e.Screen = withholdTexts(e.Output), ""
		if e.Failure != nil {
			f := *e.Failure
			if quotes[f.Saw] {
				f.Saw = withheld
			}
			f.Error, f.Evidence = firstLine(f.Error), withholdTexts(f.Evidence)
			e.Failure = &f
		}
		return e
	case events.Diagnostics:
		return events.Diagnostics{Texts: withholdTexts(e.Texts)}
	case events.MachineLeft:
		return events.MachineLeft{Machine: e.Machine, Log: withheld, Processes: withheld}
	case events.Warning:
		return events.Warning{Text: withoutLog(e.Text)}
	case events.Swept:
		var leftovers []events.Leftover
		for _, l := range e.Leftovers {
			if program, _, hasArguments := strings.Cut(l.Command, " "); hasArguments && l.PID != 0 {
				l.Command = program + " " + withheld
			}
			leftovers = append(leftovers, l)
		}
		return events.Swept{Leftovers: leftovers}
	}
	return event
}

func withholdTexts(texts []events.Text) (kept []events.Text) {
	for _, text := range texts {
		if text.Body != "" {
			kept = append(kept, events.Text{Name: text.Name, Body: withheld})
		}
	}
	return kept
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// withoutLog cuts off the end of a machine's log, which errors about a machine quote.
func withoutLog(text string) string {
	const logHeading = "its last output:"
	if before, _, found := strings.Cut(text, logHeading); found {
		return before + logHeading + " " + withheld
	}
	return text
}
