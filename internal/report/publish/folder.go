// Package publish writes the record of a run in the forms that people and CI
// systems read: a folder of reports, and GitHub's annotations and summary.
package publish

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twomachine/twomachine/internal/report/page"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/topology"
)

// PageName is that of the report to open first.
const PageName = "report.html"

var formats = []struct {
	name  string
	write func(io.Writer, *record.Report) error
}{
	{record.JSONName, func(w io.Writer, r *record.Report) error { return r.WriteJSON(w) }},
	{"junit.xml", writeJUnit},
	{"report.md", writeMarkdown},
	{PageName, page.Write},
}

// Check refuses a folder in which reports cannot be written. It leaves nothing.
func Check(dir string) error {
	err := tryWriting(filepath.Clean(dir))
	for _, f := range formats {
		if info, _ := os.Lstat(filepath.Join(dir, f.name)); err == nil && info != nil && info.IsDir() {
			err = fmt.Errorf("%s is a folder", f.name)
		}
	}
	if files := filepath.Join(dir, record.FilesDir); err == nil && exists(files) {
		err = tryWriting(files)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return topology.Problems{{Message: fmt.Sprintf("cannot write reports in %s: %v", dir, err), Fix: "give --report a folder that you can write, or make"}}
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// tryWriting writes in dir or, if that is yet to be made, in the nearest folder
// above it. It makes none on the way, since another shard may be using them.
func tryWriting(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return tryWriting(filepath.Dir(dir))
	}
	trial, err := os.CreateTemp(dir, ".twomachine-")
	if err != nil {
		return err
	}
	_, err = trial.WriteString("a full disk takes an empty file")
	return errors.Join(err, trial.Close(), os.Remove(trial.Name()))
}

// Clear makes the folder, and removes an earlier run's reports and nothing else,
// so that they cannot pass for those of a run that is killed.
func Clear(dir string) error {
	errs := []error{os.MkdirAll(dir, 0o755), os.RemoveAll(filepath.Join(dir, record.FilesDir))}
	for _, f := range formats {
		if err := os.Remove(filepath.Join(dir, f.name)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Write writes every report that it can. Each appears whole or not at all.
func Write(dir string, r *record.Report) error {
	var errs []error
	for _, f := range formats {
		if err := writeWhole(filepath.Join(dir, f.name), func(w io.Writer) error { return f.write(w, r) }); err != nil {
			errs = append(errs, fmt.Errorf("writing %s: %w", f.name, err))
		}
	}
	return errors.Join(append(errs, r.Err())...)
}

func writeWhole(name string, write func(io.Writer) error) error {
	partial := name + ".partial"
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err := errors.Join(write(buffered), buffered.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, name)
}
