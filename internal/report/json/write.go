// Package json writes the record of a run as report.json, and reads it back.
package json

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/twomachine/twomachine/internal/report/record"
)

// Write writes report.json, one result at a time.
func Write(out io.Writer, r *record.Report) error {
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
	if r.Err() != nil {
		return r.Err()
	}
	return w.Flush()
}
