package publish

import (
	"errors"
	"path/filepath"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/report/record"
)

// A Recording turns the events of one run into a report folder.
type Recording struct {
	*record.Recorder
	dir      string
	clearErr error
}

// NewRecording returns a recording, which the caller closes. If opts.Dir is empty, it writes no file.
func NewRecording(opts record.Options) *Recording {
	return &Recording{Recorder: record.NewRecorder(opts), dir: opts.Dir}
}

// ArtifactDir returns the folder in which the run must keep artifacts for the reports to link to them.
func (r *Recording) ArtifactDir() string { return filepath.Join(r.dir, record.FilesDir) }

// Take is an [events.Sink]. It removes earlier reports only when the run starts, so bad input leaves them in place.
func (r *Recording) Take(e events.Event) {
	if _, starting := e.(events.RunStarted); starting && r.dir != "" {
		r.clearErr = Clear(r.dir)
	}
	r.Recorder.Take(e)
}

// Write writes the reports. It does nothing for a run that never started.
func (r *Recording) Write() error {
	if r.dir == "" || !r.Ended {
		return nil
	}
	return errors.Join(r.clearErr, Write(r.dir, r.Report))
}
