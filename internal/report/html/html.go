// Package html writes report.html: a run as one file, which needs no network
// and can be read without JavaScript.
//
//	err := html.Write(file, report)
package html

import (
	"bufio"
	"cmp"
	"io"

	"github.com/twomachine/twomachine/internal/report/record"
)

// Write writes the page. It reads the results more than once and holds one at a
// time. Links to kept files work if the page is put in the report's folder.
func Write(w io.Writer, r *record.Report) error {
	out := bufio.NewWriter(w)
	err := templates().ExecuteTemplate(out, "page.html", newRun(r))
	return cmp.Or(err, out.Flush(), r.Err())
}
