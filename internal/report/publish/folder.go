// Package publish manages a report folder: it checks and clears the folder, writes all four reports
// into it, and merges the folders of shards. It also prints the output of twomachine list.
package publish

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twomachine/twomachine/internal/report/html"
	reportjson "github.com/twomachine/twomachine/internal/report/json"
	"github.com/twomachine/twomachine/internal/report/junit"
	"github.com/twomachine/twomachine/internal/report/markdown"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/topology"
)

// PageName is the name of the report to open first.
const PageName = "report.html"

var formats = []struct {
	name  string
	write func(io.Writer, *record.Report) error
}{
	{reportjson.FileName, reportjson.Write},
	{"junit.xml", junit.Write},
	{"report.md", markdown.Write},
	{PageName, html.Write},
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
		return topology.Problems{{
			Message: fmt.Sprintf("cannot write reports in %s: %v", dir, err),
			Fix:     "give --report or ReportDir a folder that you can write or create",
		}}
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// tryWriting writes in dir or, if that is yet to be made, in the nearest folder
// above it. It creates no folder, since removing one again could disturb another shard.
func tryWriting(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return tryWriting(filepath.Dir(dir))
	}
	probe, err := os.CreateTemp(dir, ".twomachine-")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("a full disk takes an empty file")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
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
