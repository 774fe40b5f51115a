package record

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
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

// New returns a report with no results, which the caller closes.
func New(s Summary) *Report {
	return &Report{Summary: s, stored: spool.New(spool.NewBudget(1 << 62)), places: map[int][]place{}}
}

// Close frees the disk.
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
	err := json.NewEncoder(r.stored).Encode(result)
	if r.fail(err); err == nil {
		r.places[result.Scenario] = append(r.places[result.Scenario], place{from, r.stored.Text().Len()})
	}
}

// Results yields the rounds of one scenario. Check Err afterwards.
func (r *Report) Results(scenario int) iter.Seq[*Result] {
	return func(yield func(*Result) bool) {
		for _, at := range r.places[scenario] {
			result := new(Result)
			text, err := r.stored.Text().Slice(at.from, at.to).Load()
			if err == nil {
				err = json.Unmarshal([]byte(text), result)
			}
			if r.fail(err); err != nil || !yield(result) {
				return
			}
		}
	}
}

// Telling returns the first round that came out as the scenario did on the
// whole, or nil if there is none.
func (r *Report) Telling(scenario int) *Result {
	for result := range r.Results(scenario) {
		if result.Outcome == r.Scenarios[scenario].Outcome {
			return result
		}
	}
	return nil
}

// WorstFirst returns the places of the scenarios, with failures first.
func (r *Report) WorstFirst() []int {
	order := make([]int, len(r.Scenarios))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return Compare(r.Scenarios[a].Outcome, r.Scenarios[b].Outcome) })
	return order
}

// WriteJSON writes report.json, one result at a time.
func (r *Report) WriteJSON(out io.Writer) error {
	head, err := json.MarshalIndent(r.Summary, "", "  ")
	if err != nil {
		return err
	}
	w, separator := bufio.NewWriter(out), ""
	fmt.Fprintf(w, "%s,\n  \"results\": [", head[:len(head)-len("\n}")])
	for i := range r.Scenarios {
		for result := range r.Results(i) {
			text, err := json.MarshalIndent(result, "    ", "  ")
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "%s\n    %s", separator, text)
			separator = ","
		}
	}
	fmt.Fprint(w, "\n  ]\n}\n")
	if r.err != nil {
		return r.err
	}
	return w.Flush()
}

// list keeps an empty list from being null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }
