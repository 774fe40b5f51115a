package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A journal is the path of a file with one line for each turn. Any number of processes may share it. The file is locked
// only during a read or an append, so no process waits for another's model call. Each turn is written in one piece.
type journal string

type entry struct {
	Turn []message `json:"turn"`
	Time time.Time `json:"time"`
}

// openJournal creates the file if need be, and refuses one that holds
// something else.
func openJournal(path string) (journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", fmt.Errorf("making the journal's folder: %w", err)
	}
	_, err := journal(path).read()
	return journal(path), err
}

// lock opens the file. Closing it ends the lock.
func (j journal) lock(how int) (*os.File, error) {
	f, err := os.OpenFile(string(j), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the journal: %w", err)
	}
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		f.Close()
		return nil, fmt.Errorf("locking %s: %w", j, err)
	}
	return f, nil
}

// read returns the messages of every turn, in the order that the turns ended.
func (j journal) read() ([]message, error) {
	f, err := j.lock(syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	if err != nil {
		return nil, err
	}
	var messages []message
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !beginsEntry(bytes.TrimSpace(line)) {
			return nil, fmt.Errorf("%s:%d: this is not a journal of lane's", j, number)
		}
		// A line that does not parse was cut short by a crash, and was never a turn.
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			messages = append(messages, e.Turn...)
		}
	}
	return messages, nil
}

func beginsEntry(line []byte) bool {
	opening := []byte(`{"turn":`)
	return bytes.HasPrefix(line, opening) || bytes.HasPrefix(opening, line)
}

func (j journal) append(turn []message) error {
	f, err := j.lock(syscall.LOCK_EX)
	if err != nil {
		return err
	}
	err = endLine(f)
	if err == nil {
		err = writeLine(f, entry{Turn: turn, Time: time.Now().UTC()})
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// endLine keeps a line that a crash cut short from spoiling the next.
func endLine(f *os.File) error {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	if _, err := f.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return err
	}
	_, err = f.WriteString("\n")
	return err
}
