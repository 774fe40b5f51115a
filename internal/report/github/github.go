// Package github writes annotations and a job summary for GitHub Actions.
package github

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/report/markdown"
	"github.com/twomachine/twomachine/internal/report/plaintext"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/topology"
)

// GitHub drops a step's summary of 1 MiB, and a step may run us several times.
const (
	// SummaryRoom is how many bytes the summary of one step of a job may have.
	SummaryRoom  = 1<<20 - 4<<10
	ownRoom      = 256 << 10
	messageLimit = 4 << 10
)

// InActions reports whether this is a job of GitHub Actions.
func InActions() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func annotate(w io.Writer, level string, at topology.Pos, title, message string) {
	var place string
	if at.File != "" {
		place = fmt.Sprintf("file=%s,line=%d,", escapeProperty.Replace(display.Plain(inWorkspace(at.File))), max(at.Line, 1))
	}
	fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, escapeProperty.Replace(display.Plain(plaintext.Truncate(title, 200))),
		escapeMessage.Replace(display.Plain(plaintext.Truncate(message, messageLimit))))
}

// inWorkspace returns a file's path from the root of the repository, whatever the job's working folder is.
func inWorkspace(file string) string {
	root := os.Getenv("GITHUB_WORKSPACE")
	abs, _ := filepath.Abs(file)
	if rel, err := filepath.Rel(root, abs); root != "" && err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return file
}

// AnnotateProblems marks bad input at its place.
func AnnotateProblems(w io.Writer, problems topology.Problems) {
	for _, p := range problems {
		at := p.Pos
		p.Pos = topology.Pos{}
		annotate(w, "error", at, "twomachine", p.String())
	}
}

// Write marks each scenario that failed or could not run, and adds to the
// job's summary.
func Write(w io.Writer, r *record.Report) error {
	var summary bytes.Buffer
	markdown.WriteHeading(&summary, r)
	for _, i := range r.WorstFirst() {
		s := r.Scenarios[i]
		level := map[events.Outcome]string{events.Failed: "error", events.Unavailable: "warning"}[s.Outcome]
		if level == "" {
			continue
		}
		if result := r.Representative(i); result != nil {
			annotate(w, level, topology.Pos{File: s.File, Line: result.Line}, s.Name()+": "+s.Verdict(), plaintext.ExplainWithReplay(s, result))
			if s.Outcome == events.Failed && summary.Len() < ownRoom/2 {
				fmt.Fprintf(&summary, "\n## %s\n", markdown.Inline(plaintext.Truncate(s.Name(), 200)))
				markdown.Block(&summary, plaintext.Truncate(plaintext.ExplainWithReplay(s, result), 2*messageLimit))
			}
		}
	}
	markdown.WriteOverview(&summary, r)
	return appendSummary(summary.Bytes(), r.Counts)
}

func appendSummary(text []byte, counts record.Counts) error {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("writing the job's summary: %w", err)
	}
	used, _ := file.Seek(0, io.SeekEnd) // it may be a pipe
	const more = "\nThe rest is in the reports, as a summary has no room for it.\n"
	switch {
	case used+ownRoom > SummaryRoom:
		text = fmt.Appendf(nil, "# twomachine: %s\n%s", counts, more)
	case len(text) > ownRoom: // by then it is in its tables
		text = append(text[:bytes.LastIndexByte(text[:ownRoom], '\n')+1], more...)
	}
	_, err = file.Write(append(text, '\n'))
	return errors.Join(err, file.Close())
}
