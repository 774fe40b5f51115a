// Package screen emulates a terminal: it turns what a program prints into rows
// of text, and answers the program's queries.
//
// The emulator is charmbracelet/x/vt. This package filters the program's output to work around that emulator's bugs.
package screen

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// MaxSide is the most columns, or rows, that a terminal can have.
const MaxSide = 1000

// A Screen is safe for concurrent use.
type Screen struct {
	mu       sync.Mutex
	emulator *vt.Emulator
	input    scanner
	// plain gathers the text of one Write.
	plain []byte

	modes modes
	// atEdge says that the row is full, so the next character goes on a new one.
	atEdge bool
	// last is the latest character, and where it went.
	last         string
	lastX, lastY int
}

type modes struct{ noWrap, insert, applicationKeys bool }

// New returns a blank screen, which the caller closes. reply gets the answers
// to queries, on another goroutine, and must not block.
func New(columns, rows int, reply func([]byte)) *Screen {
	s := &Screen{emulator: vt.NewEmulator(columns, rows)}
	s.emulator.SetScrollbackSize(1) // scrollback is never read, and the default takes 140 MB
	s.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { s.setMode(mode, true) },
		DisableMode: func(mode ansi.Mode) { s.setMode(mode, false) },
	})
	// The emulator blocks on each answer until it is read.
	go func() {
		for {
			buf := make([]byte, 256)
			n, err := s.emulator.Read(buf)
			if err != nil {
				return
			}
			reply(buf[:n])
		}
	}()
	return s
}

func (s *Screen) setMode(mode ansi.Mode, on bool) {
	switch mode {
	case ansi.ModeAutoWrap:
		s.modes.noWrap = !on
	case ansi.ModeInsertReplace:
		s.modes.insert = on
	case ansi.ModeCursorKeys:
		s.modes.applicationKeys = on
	}
}

// Close stops the answers. The screen can still be read.
func (s *Screen) Close() {
	if pipe, ok := s.emulator.InputPipe().(io.Closer); ok {
		_ = pipe.Close() // the emulator's own Close races with its Read
	}
}

// Feed processes a program's output, in pieces of any size, and returns its plain text: characters, tabs and newlines.
// The result is valid until the next call.
func (s *Screen) Feed(data []byte) (plain []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plain = s.plain[:0]
	s.input.scan(data, s.take)
	return s.plain
}

// send writes to the emulator. It recovers from panics, since no output of a program may crash a test.
func (s *Screen) send(text string) {
	defer func() { _ = recover() }()
	_, _ = s.emulator.WriteString(text)
}

// Resize cuts off the right and, below the cursor, the bottom. Nothing reflows.
func (s *Screen) Resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if over := s.emulator.CursorPosition().Y + 1 - rows; over > 0 {
		s.send(fmt.Sprintf("\x1b[%dS", over))
	}
	s.atEdge, s.last = false, ""
	s.emulator.Resize(columns, rows)
}

// Rows returns what is on view, each row padded to the full width.
func (s *Screen) Rows() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := make([]string, s.emulator.Height())
	for y := range rows {
		var row strings.Builder
		for x := 0; x < s.emulator.Width(); x++ {
			if cell := s.emulator.CellAt(x, y); cell != nil && cell.Width > 0 {
				row.WriteString(cell.Content)
				x += cell.Width - 1
			} else {
				row.WriteByte(' ')
			}
		}
		rows[y] = row.String()
	}
	return rows
}

// ApplicationKeys reports whether the program has turned on application cursor key mode.
func (s *Screen) ApplicationKeys() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.modes.applicationKeys
}
