package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/topology"
)

// JSONName is the name of the record within a report's folder.
const JSONName = "report.json"

// Locate returns the record's path, given that or its folder.
func Locate(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, JSONName)
	}
	return path
}

// Read reads a report.json, one result at a time. The caller closes the report.
// For bad input the error is a [topology.Problems].
func Read(file string) (*Report, error) {
	const fix = "name the folder that twomachine run --report wrote, or its report.json, whole and unchanged"
	f, err := os.Open(file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, topology.Problems{{Pos: topology.Pos{File: file}, Message: pathErr.Err.Error(), Fix: fix}}
	}
	defer f.Close()
	r := New(Summary{})
	decoder, err := newDecoder(f)
	if err == nil {
		err = r.decode(decoder)
	}
	if err == nil && r.err == nil {
		return r, nil
	}
	if r.Close(); r.err != nil {
		return nil, r.err
	}
	problem := topology.Problem{Pos: topology.Pos{File: file}, Message: "this is not a report: " + err.Error(), Fix: fix}
	if r.Version > FormatVersion {
		problem.Message, problem.Fix = fmt.Sprintf("its format is version %d, and this twomachine reads up to %d", r.Version, FormatVersion), "upgrade twomachine"
	} else if decoder != nil {
		problem.Pos.Line = lineAt(f, decoder.InputOffset())
	}
	return nil, topology.Problems{problem}
}

// newDecoder takes a file that a tool has saved again with a byte order mark.
func newDecoder(f *os.File) (*json.Decoder, error) {
	in := bufio.NewReader(f)
	switch start, _ := in.Peek(3); {
	case string(start) == "\ufeff":
		_, _ = in.Discard(3)
	case len(start) > 1 && (start[0] >= 0xfe || start[0] == 0 || start[1] == 0):
		return nil, errors.New("it has been saved as UTF-16, not UTF-8")
	}
	return json.NewDecoder(in), nil
}

func lineAt(f *os.File, offset int64) int {
	line, in := 1, bufio.NewReader(io.NewSectionReader(f, 0, offset))
	for c, err := in.ReadByte(); err == nil; c, err = in.ReadByte() {
		if c == '\n' {
			line++
		}
	}
	return line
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

func (r *Report) decode(d *json.Decoder) error {
	if err := expect(d, '{'); err != nil {
		return err
	}
	for d.More() {
		key, err := d.Token()
		if err == nil && key == "results" {
			err = r.decodeResults(d)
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
	return r.check()
}

func (r *Report) decodeResults(d *json.Decoder) error {
	if err := expect(d, '['); err != nil {
		return err
	}
	for d.More() {
		var result Result
		if err := d.Decode(&result); err != nil {
			return err
		}
		if !slices.Contains(worstFirst, result.Outcome) {
			return fmt.Errorf("a result has the outcome %.40q", result.Outcome)
		}
		r.Add(&result)
	}
	return expect(d, ']')
}

// check refuses what would be shown wrongly.
func (r *Report) check() error {
	if r.Version != FormatVersion || r.Scenarios == nil {
		return errors.New("it has no version, or no scenarios")
	}
	if s := r.Shards; s != nil && (s.Of > MaxShards || len(s.Have) == 0 || slices.Min(s.Have) < 1 || slices.Max(s.Have) > s.Of) {
		return errors.New("its shards are out of range")
	}
	for i := range r.places {
		if i < 0 || i >= len(r.Scenarios) {
			return fmt.Errorf("a result is of scenario %d, which it lacks", i)
		}
	}
	for i, s := range r.Scenarios {
		if want := s.Counts.Total() - s.Counts.NotRun; want != len(r.places[i]) || s.Counts.NotRun < 0 || s.Counts.NotRun > MaxRounds {
			return fmt.Errorf("%.200q has %d results, and counts %d", s.File, len(r.places[i]), want)
		}
	}
	r.sumUp()
	return nil
}

// The most that a run may be split into, and repeated.
const (
	MaxShards = 10_000
	MaxRounds = 10_000
)
