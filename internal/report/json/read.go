package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/topology"
)

// FileName is the name of the JSON report within a report's folder.
const FileName = "report.json"

// Locate returns the record's path, given that or its folder.
func Locate(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, FileName)
	}
	return path
}

// maxSize limits the memory that reading one report takes.
const maxSize = 4 << 30

// Read reads a report.json. The caller closes the report. For bad input the error is a [topology.Problems].
func Read(file string) (*record.Report, error) {
	const fix = "name the folder that twomachine run --report wrote, or its report.json, whole and unchanged"
	problem := topology.Problem{Pos: topology.Pos{File: file}, Fix: fix}
	text, unreadable := textfile.Read(file, maxSize)
	if unreadable != nil {
		problem.Message = unreadable.Message
		return nil, topology.Problems{problem}
	}
	r, decoder := record.New(record.Summary{}), json.NewDecoder(bytes.NewReader(text))
	err := decode(decoder, r)
	if err == nil && r.Err() == nil {
		return r, nil
	}
	r.Close()
	switch {
	case r.Err() != nil:
		return nil, r.Err()
	case r.Version > record.FormatVersion:
		problem.Message = fmt.Sprintf("its format is version %d, and this twomachine reads up to %d", r.Version, record.FormatVersion)
		problem.Fix = "upgrade twomachine"
	default:
		problem.Message = "this is not a report: " + err.Error()
		problem.Pos.Line = 1 + bytes.Count(text[:decoder.InputOffset()], []byte("\n"))
	}
	return nil, topology.Problems{problem}
}

func expect(d *json.Decoder, want json.Delim) error {
	switch token, err := d.Token(); {
	case errors.Is(err, io.EOF):
		return errors.New("it ends early")
	case err == nil && token != want:
		return fmt.Errorf("a %v is missing", want)
	default:
		return err
	}
}

func decode(d *json.Decoder, r *record.Report) error {
	if err := expect(d, '{'); err != nil {
		return err
	}
	for d.More() {
		key, err := d.Token()
		if err == nil && key == "results" {
			err = decodeResults(d, r)
		} else if err == nil {
			var value json.RawMessage
			if err = d.Decode(&value); err == nil {
				name, _ := json.Marshal(key) // it is a string
				err = json.Unmarshal(fmt.Appendf(nil, "{%s:%s}", name, value), &r.Summary)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := expect(d, '}'); err != nil {
		return err
	}
	return r.Validate()
}

func decodeResults(d *json.Decoder, r *record.Report) error {
	if err := expect(d, '['); err != nil {
		return err
	}
	for d.More() {
		var result record.Result
		if err := d.Decode(&result); err != nil {
			return err
		}
		if !record.IsResult(result.Outcome) {
			return fmt.Errorf("a result has the outcome %.40q", result.Outcome)
		}
		result.OtherReason = decodeOtherReason(&result)
		r.Add(&result)
	}
	return expect(d, ']')
}

// decodeOtherReason recovers the field from a stored report. Version 1 of the format has a single
// "reason", which is that of the step at which the round stopped, followed by any other reason.
func decodeOtherReason(r *record.Result) string {
	for _, phase := range r.Phases {
		for _, step := range phase.Steps {
			if step.Failure != nil {
				return strings.TrimSpace(strings.TrimPrefix(r.Reason, step.Reason()))
			}
		}
	}
	return r.Reason
}
