package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/text/display"
)

// Seconds are a length of time, to the microsecond.
type Seconds float64

func seconds(d time.Duration) Seconds { return Seconds(d.Microseconds()) / 1e6 }

func (s Seconds) duration() time.Duration {
	return time.Duration(s * Seconds(time.Second)).Round(time.Microsecond)
}

func (s Seconds) rounded() Seconds { return seconds(s.duration()) }

func (s Seconds) String() string { return display.Duration(s.duration()) }

// worstFirst is the order of reports, and decides what several outcomes add up
// to. A pass beside a skip on purpose is a pass.
var worstFirst = []Outcome{Failed, Interrupted, Unavailable, NotRun, Passed, Skipped}

// Compare orders outcomes with the worst first.
func Compare(a, b Outcome) int { return slices.Index(worstFirst, a) - slices.Index(worstFirst, b) }

// Words gives the outcome as people read it.
func (o Outcome) Words() string {
	return cmp.Or(map[Outcome]string{Unavailable: "could not run here", NotRun: "not run", Uncovered: "no scenario"}[o], string(o))
}

func (c *Counts) of(o Outcome) *int {
	return map[Outcome]*int{Passed: &c.Passed, Failed: &c.Failed, Skipped: &c.Skipped, Unavailable: &c.Unavailable, Interrupted: &c.Interrupted, NotRun: &c.NotRun}[o]
}

func (c *Counts) add(more Counts) {
	for _, o := range worstFirst {
		*c.of(o) += *more.of(o)
	}
}

func (c *Counts) worst() Outcome {
	for _, o := range worstFirst {
		if *c.of(o) > 0 {
			return o
		}
	}
	return NotRun
}

// Total counts the rounds that were asked for.
func (c Counts) Total() int {
	return c.Passed + c.Failed + c.Skipped + c.Unavailable + c.Interrupted + c.NotRun
}

func (c Counts) String() string {
	var parts []string
	for _, o := range worstFirst {
		if n := *c.of(o); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", o.Words()))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no scenarios")
}

// Flaky reports whether the scenario both passed and failed.
func (s Scenario) Flaky() bool { return s.Counts.Failed > 0 && s.Counts.Passed > 0 }

// Verdict is the outcome of one round, and of several such as "failed 3 of 40".
func (s Scenario) Verdict() string {
	c := s.Counts
	if c.Total() <= 1 {
		return s.Outcome.Words()
	}
	return display.Tally(c.Failed, c.Passed, Counts{Skipped: c.Skipped, Unavailable: c.Unavailable, Interrupted: c.Interrupted, NotRun: c.NotRun}.others())
}

func (c Counts) others() string {
	if c.Total() == 0 {
		return ""
	}
	return c.String()
}

// Name is the title or, with none, the file.
func (s Scenario) Name() string { return cmp.Or(s.Title, s.File) }

// Where is the file, with the line if a step decided the outcome.
func (r *Result) Where() string {
	if r.Line == 0 {
		return r.File
	}
	return fmt.Sprintf("%s:%d", r.File, r.Line)
}

// Parts returns those of the parts that are not empty, less the evidence.
func (f *Failure) Parts() []Text {
	all := []Text{{Name: "wanted", Body: f.Wanted}, {Name: "saw", Body: f.Saw}, {Name: "error", Body: f.Error}, {Name: "reason", Body: f.Reason}}
	return slices.DeleteFunc(all, func(t Text) bool { return t.Body == "" })
}

// LaterReason is what went wrong after the step at which the round stopped.
func (r *Result) LaterReason(stopped Step) string {
	var parts []string
	for _, part := range stopped.Failure.Parts() {
		parts = append(parts, part.Name+": "+part.Body)
	}
	return strings.TrimSpace(strings.TrimPrefix(r.Reason, stopped.Text+": "+strings.Join(parts, "; ")))
}

// Caveats say what the counts leave out.
func (s *Summary) Caveats() (notes []string) {
	if s.Interrupted {
		notes = append(notes, "The run was interrupted.")
	}
	if s.Shards.Missing() != nil {
		notes = append(notes, fmt.Sprintf("This has only %s.", s.Shards))
	}
	if ids := UncoveredIDs(s.Requirements); len(ids) > 0 {
		notes = append(notes, "No scenario traces to "+strings.Join(ids, ", ")+".")
	}
	return notes
}

func (e *Evidence) String() string {
	var versions []string
	for _, v := range e.Versions {
		versions = append(versions, v.Name+" "+v.Version)
	}
	return e.Class + ", with " + strings.Join(versions, ", ")
}

func (m *Model) String() string {
	text := display.Requests(m.Requests, m.Side, m.Refused)
	for i, r := range m.Unmatched {
		if i == 10 {
			return fmt.Sprintf("%s; nor %d more", text, len(m.Unmatched)-i)
		}
		text += fmt.Sprintf("; nothing matched request %d (%d bytes)", r.Number, r.Size)
	}
	return text
}

func (l Leftover) String() string {
	what, cause := display.Leftover(l.Command, l.PID, l.User, l.Step, l.ViaSSH)
	return l.Machine + ": " + what + ", " + cause
}

// Missing lists the shards that the report lacks.
func (s *Shards) Missing() (missing []int) {
	for i := 1; s != nil && i <= s.Of; i++ {
		if !slices.Contains(s.Have, i) {
			missing = append(missing, i)
		}
	}
	return missing
}

func (s *Shards) String() string {
	have := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Have), "[]"), " ", ", ")
	if len(s.Have) == 1 {
		return fmt.Sprintf("shard %s of %d", have, s.Of)
	}
	return fmt.Sprintf("shards %s of %d", have, s.Of)
}
