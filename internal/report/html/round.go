package html

import (
	"fmt"
	"strings"

	"github.com/twomachine/twomachine/internal/report/record"
)

// A round is a result that is shown in full.
type round struct {
	*record.Result
	ID          string
	Open, Eager bool
	Story       []phase
	// Stops are the steps that have a Failure.
	Stops []step
}

// A phase's Keyword is the Given, When, Then, And or But of its title, if any.
type phase struct {
	Keyword, Rest string
	Steps         []step
}

type step struct {
	record.Step
	ID string
}

func newRound(result *record.Result, id string) *round {
	r, n := &round{Result: result, ID: id}, 0
	for _, from := range result.Phases {
		p := phase{Rest: from.Title}
		switch word, rest, _ := strings.Cut(from.Title, " "); word {
		case "Given", "When", "Then", "And", "But":
			p.Keyword, p.Rest = word, rest
		}
		for _, ran := range from.Steps {
			n++
			s := step{ran, fmt.Sprintf("%s-%d", id, n)}
			p.Steps = append(p.Steps, s)
			if s.Failure != nil {
				r.Stops = append(r.Stops, s)
			}
		}
		r.Story = append(r.Story, p)
	}
	return r
}
