package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/twomachine/twomachine/internal/text/spool"
)

// A Report is a summary, and the results that it sums up.
type Report struct {
	Summary
	stored *spool.Spool
	// places holds where each scenario's results are stored, in their order.
	places map[int][]place
	err    error
}

type place struct{ from, to int64 }

// A storedResult is a Result on disk, with the field that report.json leaves out.
type storedResult struct {
	*Result
	Other string
}

// New returns a report with no results, which the caller closes.
func New(s Summary) *Report {
	return &Report{Summary: s, stored: spool.New(spool.NewBudget(1 << 62)), places: map[int][]place{}}
}

// Close removes the stored results.
func (r *Report) Close() { r.stored.Close() }

// Err is the first failure to keep a result or to read one back.
func (r *Report) Err() error { return r.err }

func (r *Report) fail(err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("keeping the results: %w", err)
	}
}

// Add keeps a result. It leaves the summary alone.
func (r *Report) Add(result *Result) {
	from := r.stored.Text().Len()
	err := json.NewEncoder(r.stored).Encode(storedResult{result, result.OtherReason})
	r.fail(err)
	if err == nil {
		r.places[result.Scenario] = append(r.places[result.Scenario], place{from, r.stored.Text().Len()})
	}
}

// Results yields the rounds of one scenario. Check Err afterwards.
func (r *Report) Results(scenario int) iter.Seq[*Result] {
	return func(yield func(*Result) bool) {
		for _, at := range r.places[scenario] {
			stored := storedResult{Result: new(Result)}
			text, err := r.stored.Text().Slice(at.from, at.to).Load()
			if err == nil {
				err = json.Unmarshal([]byte(text), &stored)
			}
			stored.OtherReason = stored.Other
			r.fail(err)
			if err != nil || !yield(stored.Result) {
				return
			}
		}
	}
}

// Representative returns the first round that has the scenario's overall outcome, or nil if there is none.
func (r *Report) Representative(scenario int) *Result {
	for result := range r.Results(scenario) {
		if result.Outcome == r.Scenarios[scenario].Outcome {
			return result
		}
	}
	return nil
}

// WorstFirst returns the indexes of the scenarios, with failures first.
func (r *Report) WorstFirst() []int {
	order := make([]int, len(r.Scenarios))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return Compare(r.Scenarios[a].Outcome, r.Scenarios[b].Outcome) })
	return order
}

// list keeps an empty list from being null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

// Validate checks a report that was read from a file, and recomputes its totals.
func (r *Report) Validate() error {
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

// These limit how many shards and rounds a run can have.
const (
	MaxShards = 10_000
	MaxRounds = 10_000
)
