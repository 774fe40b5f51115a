package record

import (
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/topology"
)

// These patterns exist to keep a promise: every form of list that docs/reports.md describes still loads.
// Add no pattern for another form.
var (
	// ignored is a comment, or a fence, rule or table's rule of Markdown.
	ignored  = regexp.MustCompile("^(#|```|[-|: ]*$)")
	bullet   = regexp.MustCompile(`^([-*+]|\d+[.)])\s+(\[[ xX]\]\s+)?`)
	stressed = regexp.MustCompile("^(\\*\\*|`)([^*`]+)(\\*\\*|`)")
	idEnd    = regexp.MustCompile(`:(\s|$)|\t`)
	firstEnd = regexp.MustCompile(`,?\s+([-–—]\s+)?|,`)
	heading  = regexp.MustCompile(`(?i)^(id|requirements?( id)?|sep=)$`)
	// separator is a sheet's first comma, semicolon or tab outside a comment.
	separator = regexp.MustCompile(`(?m)^[^#,;\t\n]*([,;\t])`)
)

// A row is a line's id and text, and whatever other cells it has.
type row struct {
	line  int
	cells []string
}

func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return display.Visible(strings.Join(strings.Fields(r.cells[i]), " "))
}

// ReadRequirements reads a list in one of the forms of docs/reports.md. For bad
// input the error is a [topology.Problems].
func ReadRequirements(file string) ([]Requirement, error) {
	data, bad := textfile.Read(file, 4<<20)
	if bad == nil {
		bad = textfile.Check(data)
	}
	if bad != nil {
		return nil, topology.Problems{{Pos: topology.Pos{File: file, Line: bad.Line, Column: bad.Column}, Message: bad.Message, Fix: bad.Fix}}
	}
	return parseRequirements(file, string(data))
}

func parseRequirements(file, text string) (listed []Requirement, _ error) {
	rows, problems := rowsOf(file, strings.ReplaceAll(text, "\u00a0", " "))
	lines := map[string]int{}
	for _, row := range rows {
		r := Requirement{ID: row.cell(0), Text: row.cell(1), Listed: true}
		switch at := (topology.Pos{File: file, Line: row.line, Column: 1}); {
		case len(problems) >= 100, r.ID+r.Text == "", len(listed) == 0 && heading.MatchString(r.ID):
		case r.ID == "":
			problems = append(problems, topology.Problem{
				Pos: at, Message: "the line has no id", Fix: "begin it with the id, or with # for a comment",
			})
		case lines[r.ID] > 0:
			problems = append(problems, topology.Problem{
				Pos: at, Message: fmt.Sprintf("%.100q is listed on line %d already", r.ID, lines[r.ID]),
				Fix: "list it once; an id with spaces in it ends with a colon",
			})
		default:
			lines[r.ID], listed = row.line, append(listed, r)
		}
	}
	if len(listed)+len(problems) == 0 {
		problems = append(problems, topology.Problem{
			Pos: topology.Pos{File: file, Line: 1}, Message: "it lists no requirement", Fix: "write one on each line, as ID: TEXT",
		})
	}
	return listed, problems.Err()
}

func rowsOf(file, text string) (rows []row, _ topology.Problems) {
	if slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(file))) {
		return sheetRows(file, text)
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); !ignored.MatchString(line) {
			rows = append(rows, row{i + 1, cellsOf(line)})
		}
	}
	return rows, nil
}

func cellsOf(line string) []string {
	if rest, inTable := strings.CutPrefix(line, "|"); inTable {
		return strings.Split(stressed.ReplaceAllString(strings.TrimSpace(rest), "$2"), "|")
	}
	line = stressed.ReplaceAllString(bullet.ReplaceAllString(line, ""), "$2")
	if cells := idEnd.Split(line, 2); len(cells) == 2 && !strings.Contains(cells[0], ",") {
		return cells
	}
	return firstEnd.Split(line, 2)
}

func sheetRows(file, text string) (rows []row, _ topology.Problems) {
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord, r.Comment = -1, '#'
	if found := separator.FindStringSubmatch(text); found != nil {
		r.Comma = rune(found[1][0])
	}
	for {
		cells, err := r.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, topology.Problems{{
				Pos: topology.Pos{File: file, Line: bad.StartLine}, Message: bad.Err.Error(), Fix: `quote a whole cell, and write a " within it twice`,
			}}
		} else if err != nil {
			return rows, nil
		}
		line, _ := r.FieldPos(0)
		rows = append(rows, row{line, cells})
	}
}

// ResolveIDs decides a line such as "R1 on error: retry", whose id may end at the
// space or at the colon, by which of the two the scenarios name.
func ResolveIDs(listed []Requirement, suite []Scenario) {
	named, taken := map[string]bool{}, map[string]bool{}
	for _, s := range suite {
		for _, id := range s.Requirements {
			named[id] = true
		}
	}
	for _, r := range listed {
		taken[r.ID] = true
	}
	for i, r := range listed {
		if first, rest, _ := strings.Cut(r.ID, " "); !named[r.ID] && named[first] && !taken[first] {
			taken[first], listed[i].ID, listed[i].Text = true, first, strings.TrimSpace(rest+": "+r.Text)
		}
	}
}
