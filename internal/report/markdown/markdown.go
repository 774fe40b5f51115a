package publish

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/text/display"
)

var (
	// An underscore within a word means nothing, and is common in names.
	markup    = regexp.MustCompile("[\\\\`*\\[\\]|~#$]|\\b_+|_+\\b")
	entities  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", " ")
	blockLike = regexp.MustCompile(`^(\d*)([-+=.):])`)
	backticks = regexp.MustCompile("`+")
)

// inline keeps a text as text within a line or a table's cell.
func inline(text string) string {
	text = markup.ReplaceAllStringFunc(strings.TrimSpace(display.Visible(text)), func(mark string) string {
		return strings.Repeat(`\`+mark[:1], len(mark))
	})
	return blockLike.ReplaceAllString(entities.Replace(text), `$1\$2`)
}

func inlines(texts []string) string {
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = inline(text)
	}
	return strings.Join(escaped, ", ")
}

// block keeps a text as it is, within a fence that it cannot close.
func block(w io.Writer, text string) {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	fmt.Fprintf(w, "\n%stext\n%s\n%s\n", fence, strings.TrimRight(display.Visible(text), "\n"), fence)
}

func table(w io.Writer, heads ...string) {
	fmt.Fprintf(w, "\n| %s |\n|%s\n", strings.Join(heads, " | "), strings.Repeat("---|", len(heads)))
}

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func stress(o record.Outcome, words string) string {
	if o == record.Failed || o == record.Uncovered || o == record.Interrupted {
		return "**" + inline(words) + "**"
	}
	return inline(words)
}

func writeMarkdown(w io.Writer, r *record.Report) error {
	writeHeading(w, r)
	writeOverview(w, r)
	for _, i := range r.WorstFirst() {
		s := r.Scenarios[i]
		fmt.Fprintf(w, "\n## %s\n\n- Result: %s\n- File: %s\n", inline(s.Name()), stress(s.Outcome, s.Verdict()), inline(s.File))
		fmt.Fprintf(w, "- Requirements: %s\n", cmp.Or(inlines(s.Requirements), "none"))
		if len(s.Tags) > 0 {
			fmt.Fprintf(w, "- Tags: %s\n", inlines(s.Tags))
		}
		if s.Outcome == record.Failed && s.Replay != "" {
			fmt.Fprint(w, "\nTo replay it:\n")
			block(w, s.Replay)
		}
		for _, failures := range []bool{true, false} {
			for result := range r.Results(i) {
				if !result.Brief && (result.Outcome == record.Failed) == failures {
					writeResult(w, s, result)
				}
			}
		}
	}
	return nil
}

func writeHeading(w io.Writer, r *record.Report) {
	fmt.Fprintf(w, "# twomachine: %s\n\nStarted %s and took %s, with twomachine %s.\n", r.Counts, r.Started.UTC().Format("2006-01-02 15:04:05 UTC"), r.Seconds, inline(r.Twomachine))
	for _, note := range append(r.Caveats(), r.Warnings...) {
		fmt.Fprintf(w, "\n> %s\n", inline(note))
	}
}

func writeOverview(w io.Writer, r *record.Report) {
	table(w, "Result", "Scenario", "File", "Evidence", "Requirements", "Time")
	for _, i := range r.WorstFirst() {
		s, class := r.Scenarios[i], "none"
		if result := r.Telling(i); result != nil && result.Evidence != nil {
			class = result.Evidence.Class
		}
		row(w, stress(s.Outcome, s.Verdict()), inline(s.Title), inline(s.File), inline(class), inlines(s.Requirements), s.Seconds.String())
	}
	if len(r.Requirements) > 0 {
		fmt.Fprint(w, "\n## Requirements\n")
		writeRequirements(w, r.Requirements, true)
	}
}

func writeRequirements(w io.Writer, requirements []record.Requirement, results bool) {
	heads := []string{"Requirement", "Text", "Scenarios", "Result"}
	if !results {
		heads = heads[:3]
	}
	table(w, heads...)
	for _, r := range requirements {
		var files []string
		for _, s := range r.Scenarios {
			if files = append(files, s.File); results {
				files[len(files)-1] += " (" + s.Outcome.Words() + ")"
			}
		}
		text := inline(r.Text)
		if !r.Listed && requirements[0].Listed {
			text = "(not in the list)"
		}
		row(w, []string{inline(r.ID), text, cmp.Or(inlines(files), "**none**"), stress(r.Outcome, r.Outcome.Words())}[:len(heads)]...)
	}
}

func writeResult(w io.Writer, s record.Scenario, r *record.Result) {
	if s.Counts.Total() > 1 {
		fmt.Fprintf(w, "\n### Round %d: %s\n", r.Round, r.Outcome.Words())
	}
	if r.Reason != "" {
		block(w, explain(r))
	}
	fact := func(name, value string) { fmt.Fprintf(w, "- %s: %s\n", name, value) }
	fmt.Fprintln(w)
	if fact("Took", r.Seconds.String()); r.Evidence != nil {
		fact("Evidence", inline(r.Evidence.String()))
	}
	if r.Daemon != "" {
		fact("Daemon", inline(r.Daemon))
	}
	if r.Lab != nil {
		writeLab(w, r.Lab, fact)
	}
	if r.Model != nil {
		fact("Model", inline(r.Model.String()))
	}
	if r.Swept {
		fact("Leftovers", map[bool]string{true: "none", false: "ended by the sweep"}[len(r.Leftovers) == 0])
	}
	for _, l := range r.Leftovers {
		fmt.Fprintf(w, "  - %s\n", inline(l.String()))
	}
	for _, warning := range r.Warnings {
		fact("Warning", inline(warning))
	}
	for _, f := range r.Files {
		if filepath.IsLocal(f.Path) {
			target := strings.NewReplacer("(", "%28", ")", "%29", "&", "%26").Replace((&url.URL{Path: f.Path}).String())
			fact("Kept", fmt.Sprintf("[%s](%s)", inline(f.Name), target))
		}
	}
	writePhases(w, r)
}

func writeLab(w io.Writer, lab *record.Lab, fact func(name, value string)) {
	var names []string
	for _, m := range lab.Machines {
		names = append(names, m.Name)
	}
	if fact("Machines", inlines(names)); len(lab.Traits) > 0 {
		fact("Traits", inlines(lab.Traits))
	}
	if lab.Shared {
		fact("Proof", "none, as the layout is the same")
		return
	}
	fact("Proof", display.Count(len(lab.Proved), "private path"))
	for _, p := range lab.Proved {
		fmt.Fprintf(w, "  - %s is on %s alone\n", inline(p.Path), inline(p.Machine))
	}
}

func writePhases(w io.Writer, r *record.Result) {
	for _, phase := range r.Phases {
		var b strings.Builder
		writeSteps(&b, "", phase.Steps)
		fmt.Fprintf(w, "\n#### %s\n", cmp.Or(inline(phase.Title), "Steps"))
		block(w, b.String())
	}
	if len(r.Diagnostics) > 0 {
		var b strings.Builder
		quoted(&b, "", r.Diagnostics)
		fmt.Fprint(w, "\n#### Diagnostics\n")
		block(w, b.String())
	}
}
