package publish

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/topology"
)

// GitHub drops a step's summary of 1 MiB, and a step may run us several times.
const (
	summaryRoom  = 1<<20 - 4<<10
	ownRoom      = 256 << 10
	messageLimit = 4 << 10
)

// UnderGitHub reports whether this is a job of GitHub Actions.
func UnderGitHub() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func annotate(w io.Writer, level string, at topology.Pos, title, message string) {
	var place string
	if at.File != "" {
		place = fmt.Sprintf("file=%s,line=%d,", escapeProperty.Replace(display.Plain(inWorkspace(at.File))), max(at.Line, 1))
	}
	fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, escapeProperty.Replace(display.Plain(cut(title, 200))), escapeMessage.Replace(display.Plain(cut(message, messageLimit))))
}

// inWorkspace names a file as the repository does, wherever the job has gone.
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

// GitHub marks each scenario that failed or could not run, and adds to the
// job's summary.
func GitHub(w io.Writer, r *record.Report) error {
	var summary bytes.Buffer
	writeHeading(&summary, r)
	for _, i := range r.WorstFirst() {
		s := r.Scenarios[i]
		level := map[record.Outcome]string{record.Failed: "error", record.Unavailable: "warning"}[s.Outcome]
		if level == "" {
			continue
		}
		if result := r.Telling(i); result != nil {
			annotate(w, level, topology.Pos{File: s.File, Line: result.Line}, s.Name()+": "+s.Verdict(), account(s, result))
			if s.Outcome == record.Failed && summary.Len() < ownRoom/2 {
				fmt.Fprintf(&summary, "\n## %s\n", inline(cut(s.Name(), 200)))
				block(&summary, cut(account(s, result), 2*messageLimit))
			}
		}
	}
	writeOverview(&summary, r)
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
	case used+ownRoom > summaryRoom:
		text = fmt.Appendf(nil, "# twomachine: %s\n%s", counts, more)
	case len(text) > ownRoom: // by then it is in its tables
		text = append(text[:bytes.LastIndexByte(text[:ownRoom], '\n')+1], more...)
	}
	_, err = file.Write(append(text, '\n'))
	return errors.Join(err, file.Close())
}
