package publish

import (
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/text/display"
)

// A scenario is a suite of one case, however many rounds it ran. Only a suite
// can have properties, and a case's history goes by its name.
type junitSuite struct {
	XMLName    xml.Name        `xml:"testsuite"`
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Case       junitCase       `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Time      string        `xml:"time,attr"`
	Skipped   *junitProblem `xml:"skipped"`
	Error     *junitProblem `xml:"error"`
	Failure   *junitProblem `xml:"failure"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// attachment, in a case's output, has GitLab and Jenkins attach the file that follows.
const attachment = "[[ATTACHMENT|"

func junitTime(s record.Seconds) string { return strconv.FormatFloat(float64(s), 'f', 3, 64) }

func writeJUnit(w io.Writer, r *record.Report) error {
	var missing []int
	if r.Merged {
		missing = r.Shards.Missing()
	}
	counts := map[record.Outcome]int{record.Interrupted: len(missing)}
	for _, s := range r.Scenarios {
		counts[s.Outcome]++
	}
	fmt.Fprintf(w, "%s<testsuites name=\"twomachine\" tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%s\">\n",
		xml.Header, len(r.Scenarios)+len(missing), counts[record.Failed], counts[record.Interrupted], junitTime(r.Seconds))
	encoder := xml.NewEncoder(w)
	encoder.Indent("  ", "  ")
	for i, s := range r.Scenarios {
		if err := encoder.Encode(suiteOf(r, s, i)); err != nil {
			return err
		}
	}
	for _, n := range missing {
		lost := record.Scenario{File: fmt.Sprintf("shard %d of %d", n, r.Shards.Of), Title: "its report is missing", Outcome: record.Interrupted}
		if err := encoder.Encode(suiteOf(r, lost, -1)); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, "\n</testsuites>\n")
	return err
}

func suiteOf(r *record.Report, s record.Scenario, index int) junitSuite {
	suite := junitSuite{
		Name: display.Visible(s.File), Tests: 1, Time: junitTime(s.Seconds), Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
		Case: junitCase{Name: display.Visible(s.Name()), Classname: display.Visible(strings.TrimSuffix(s.File, path.Ext(s.File))), Time: junitTime(s.Seconds)},
	}
	property := func(name string, values ...string) {
		for _, value := range values {
			suite.Properties = append(suite.Properties, junitProperty{display.Visible(name), display.Visible(value)})
		}
	}
	property("result", s.Verdict())
	property("requirement", s.Requirements...)
	property("tag", s.Tags...)
	problem := &junitProblem{Message: s.Verdict()}
	if index >= 0 {
		if result := r.Telling(index); result != nil {
			if e := result.Evidence; e != nil {
				property("evidence", e.Class)
				for _, v := range e.Versions {
					property("version."+v.Name, v.Version)
				}
			}
			suite.Case.Output = strings.ReplaceAll(display.Visible(transcript(result)), attachment, `[\x5b`+attachment[2:])
			problem.Message, problem.Body = display.Visible(headline(s, result)), display.Visible(account(s, result))
		}
	}
	switch s.Outcome {
	case record.Passed:
	case record.Failed:
		suite.Failures, suite.Case.Failure = 1, problem
	case record.Interrupted: // so that a run that was cut short is not green
		suite.Errors, suite.Case.Error = 1, problem
	default:
		suite.Skipped, suite.Case.Skipped = 1, &junitProblem{problem.Message, problem.Message} // Jenkins shows one, and GitLab the other
	}
	return suite
}
