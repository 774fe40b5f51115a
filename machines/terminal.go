package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/twomachine/twomachine/internal/lab/machine"
	"github.com/twomachine/twomachine/internal/text/keys"
	"github.com/twomachine/twomachine/internal/text/screen"
)

const (
	defaultColumns, defaultRows = 80, 24
	// maxUnread bounds the input that waits for a program that does not read.
	maxUnread = 4096
)

// A Terminal is a job on a real pseudo-terminal, with an emulated screen.
type Terminal struct {
	*Job
	// machine is the name of the machine.
	machine string
	screen  *screen.Screen
	// input keeps keys, and answers to the program's queries, in order and whole.
	input chan []byte

	mu sync.Mutex
	// changed is closed, and replaced, when the screen may have.
	changed chan struct{}
}

// Terminal is [Machine.Start] on a terminal, by default of 80 columns and 24 rows. Unless
// they are set, TERM is xterm-256color and LANG is C.UTF-8. c.Stdout gets the
// text that is printed, less escape sequences and carriage returns; c.Stdin and
// c.Stderr must be nil.
func (m *Machine) Terminal(ctx context.Context, c Command) (*Terminal, error) {
	if c.Stdin != nil || c.Stderr != nil {
		return nil, errors.New("a terminal takes its input from Type and Press, and has one output")
	}
	c.Columns, c.Rows = cmp.Or(c.Columns, defaultColumns), cmp.Or(c.Rows, defaultRows)
	if err := machine.CheckSize(c.Columns, c.Rows); err != nil {
		return nil, err
	}
	t := &Terminal{machine: m.Name(), input: make(chan []byte, maxUnread), changed: make(chan struct{})}
	t.screen = screen.New(c.Columns, c.Rows, func(answer []byte) {
		select {
		case t.input <- answer:
		default:
		}
	})
	stdin, keyboard := io.Pipe()
	c.Stdin, c.Stdout = stdin, &display{t, c.Stdout}
	var err error
	if t.Job, err = m.Start(ctx, c); err != nil {
		t.screen.Close()
		return nil, errors.Join(err, stdin.Close())
	}
	go func() {
		<-t.Done()
		_ = keyboard.Close() // which also ends a write that waits
		t.screen.Close()
	}()
	go t.forwardInput(keyboard)
	return t, nil
}

func (t *Terminal) forwardInput(keyboard io.Writer) {
	for {
		select {
		case data := <-t.input:
			_, _ = keyboard.Write(data) // it fails only once the job has ended
		case <-t.Done():
			return
		}
	}
}

type display struct {
	terminal *Terminal
	plain    io.Writer
}

func (d *display) Write(p []byte) (int, error) {
	defer d.terminal.announce()
	if text := d.terminal.screen.Feed(p); d.plain != nil {
		if _, err := d.plain.Write(text); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (t *Terminal) announce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.changed = make(chan struct{})
}

// A Screen is what a terminal shows: its rows, each padded to the full width.
type Screen []string

// String gives the rows as lines, less blanks at their ends and below the last.
func (s Screen) String() string {
	var b strings.Builder
	for _, row := range s {
		b.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return strings.TrimRight(b.String(), "\n")
}

// Contains reports whether text is on the screen, even if it wraps at the edge.
func (s Screen) Contains(text string) bool {
	return strings.Contains(s.String(), text) || strings.Contains(strings.Join(s, ""), text)
}

// Screen returns what the terminal shows now or, once the job has ended, last.
func (t *Terminal) Screen() Screen { return t.screen.Rows() }

// Await waits until the screen satisfies holds, and returns the last that it
// looked at. It fails when the job or ctx ends first.
func (t *Terminal) Await(ctx context.Context, holds func(Screen) bool) (Screen, error) {
	for {
		t.mu.Lock()
		changed, ended := t.changed, t.hasEnded()
		t.mu.Unlock()
		s := t.Screen()
		switch {
		case holds(s):
			return s, nil
		case ended:
			status, err := t.Wait()
			return s, cmp.Or(err, fmt.Errorf("the job has exited with status %d", status))
		}
		select {
		case <-changed:
		case <-t.Done():
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
	}
}

// Expect waits until the screen contains text. Its error shows the screen.
func (t *Terminal) Expect(ctx context.Context, text string) error {
	s, err := t.Await(ctx, func(s Screen) bool { return s.Contains(text) })
	if err != nil {
		return fmt.Errorf("waiting for %q on %s: %w; the screen:\n| %s", text, t.machine, err, strings.ReplaceAll(s.String(), "\n", "\n| "))
	}
	return nil
}

// Type sends text as it is.
func (t *Terminal) Type(ctx context.Context, text string) error {
	if !t.hasEnded() {
		select {
		case t.input <- []byte(text):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.Done():
		}
	}
	return machine.ErrJobEnded
}

func (t *Terminal) hasEnded() bool {
	select {
	case <-t.Done():
		return true
	default:
		return false
	}
}

// Press sends keys, each a character or a name such as "enter", "up" or "f1",
// after any of "ctrl-", "alt-" and "shift-".
func (t *Terminal) Press(ctx context.Context, names ...string) error {
	for _, name := range names {
		text, known := keys.Encode(name, t.screen.ApplicationKeys())
		if !known {
			return fmt.Errorf("unknown key %q; %s", name, keys.Suggest(name))
		}
		if err := t.Type(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

// Resize is [Job.Resize] for the screen too.
func (t *Terminal) Resize(ctx context.Context, columns, rows int) error {
	if machine.CheckSize(columns, rows) == nil && !t.hasEnded() {
		t.screen.Resize(columns, rows)
		t.announce()
	}
	return t.Job.Resize(ctx, columns, rows)
}
