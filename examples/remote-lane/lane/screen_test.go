package main

import (
	"bufio"
	"slices"
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"plain é 世\n\t\ufffd":   "plain é 世\n\t\ufffd",
		"\x1b[2J\r\b\a\x00\x7f": `\x1b[2J\x0d\x08\x07\x00\x7f`,
		"\u009b2J \x9b2J":       `\u009b2J \x9b2J`,
		"\u202egnp.exe\u2028":   `\u202egnp.exe\u2028`,
	} {
		if got := printable(text); got != want {
			t.Errorf("printable(%q) = %q, want %q", text, got, want)
		}
	}
	if got := printableLine("a\nlane: b"); got != `a\nlane: b` {
		t.Errorf("printableLine gave %q, want one line", got)
	}
}

func TestWrap(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"one two three":  {"one", "two", "three"},
		"ab cd ef":       {"ab cd", "ef"},
		"abcdefghijk":    {"abcde", "fghij", "k"},
		"a\n\n\tb\n":     {"a", "", "    b"},
		"世界世界":           {"世界", "世界"},
		"abcde\u0301fgh": {"abcde\u0301", "fgh"},
	} {
		if got := wrap(text, 5); !slices.Equal(got, want) {
			t.Errorf("wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

func newScreen(columns, rows int) *screen {
	return &screen{host: "far", size: size{columns, rows}, transcript: newTranscript()}
}

// typeIn presses the keys that a terminal sends as these bytes.
func (s *screen) typeIn(sent string) {
	in := bufio.NewReader(strings.NewReader(sent))
	for {
		k, err := readKey(in)
		if err != nil {
			return
		}
		s.press(k)
	}
}

func wantRows(t *testing.T, s *screen, want ...string) {
	t.Helper()
	if got := s.frame().rows; !slices.Equal(got, want) {
		t.Errorf("the screen shows %q, want %q", got, want)
	}
}

func TestEditing(t *testing.T) {
	t.Parallel()
	for sent, want := range map[string]string{
		"héllo\x7f\x7fp":                 "hélp",
		"ac\x1b[Db\x1bOCd":               "abcd",
		"bc\x01a\x05d":                   "abcd",
		"xab\x1b[H\x1b[3~\x1b[Fc":        "abc",
		"ab\x01\x04":                     "b",
		"gone\x15new":                    "new",
		"\x7f\x1b[D\x1b[3~a\x1b[C\x1b[C": "a",
		"a\x1b[1;5A\x1b[15~\x02\x1bb":    "ab",
		"a\x1b[":                         "a",
	} {
		s := newScreen(80, 24)
		s.typeIn(sent + "\r")
		if !slices.Equal(s.queue, []string{want}) || s.leaving {
			t.Errorf("%q entered %q (leaving: %v), want %q", sent, s.queue, s.leaving, want)
		}
	}
}

func TestALongInputLineFollowsTheCursor(t *testing.T) {
	t.Parallel()
	s := newScreen(8, 1)
	for _, c := range []struct {
		sent, row string
		cursor    int
	}{{"abcdefghij", "> fghij", 7}, {"世", "> hij世", 7}, {"\x01", "> abcdef", 2}} {
		s.typeIn(c.sent)
		if f := s.frame(); f.rows[0] != c.row || f.cursor != c.cursor {
			t.Errorf("after %q the row is %q and the cursor at %d, want %q and %d", c.sent, f.rows[0], f.cursor, c.row, c.cursor)
		}
	}
}

func TestResizingAndScrolling(t *testing.T) {
	t.Parallel()
	s := newScreen(12, 4)
	s.transcript.reply("first second third fourth fifth sixth")
	wantRows(t, s, "third fourth", "fifth sixth", " far: ready ", "> ")
	s.typeIn("\x1b[5~\x1b[5~")
	wantRows(t, s, "first second", "third fourth", " far: ready,", "> ")
	s.typeIn("\x1b[6~")
	wantRows(t, s, "third fourth", "fifth sixth", " far: ready ", "> ")
	s.size = size{19, 5}
	wantRows(t, s, "first second third", "fourth fifth sixth", "", " far: ready | /atta", "> ")
}

func TestANoteDoesNotSplitAReply(t *testing.T) {
	t.Parallel()
	s := newScreen(11, 5)
	s.transcript.reply("one ")
	s.transcript.note("cut")
	s.transcript.reply("piece")
	s.transcript.endReply()
	s.transcript.reply("next")
	wantRows(t, s, "one piece", "lane: cut", "next", " far: ready", "> ")
}

func TestEveryFrameIsPrintableAndHasItsRows(t *testing.T) {
	t.Parallel()
	const hostile = "世\x1b[2J\u009b\r\n\t\u202e"
	for columns := 1; columns <= 12; columns++ {
		for rows := 1; rows <= 30; rows++ {
			s := newScreen(columns, rows)
			s.host = hostile
			s.transcript.typed(hostile)
			s.transcript.note(hostile)
			s.transcript.reply(hostile)
			s.typeIn("世\u202e")
			f := s.frame()
			if len(f.rows) != rows || f.cursor >= columns {
				t.Fatalf("at %v there are %d rows, and the cursor is at %d", s.size, len(f.rows), f.cursor)
			}
			for _, row := range f.rows {
				if row != printableLine(row) || width(row) > max(columns, 2) {
					t.Fatalf("at %v there is the row %q", s.size, row)
				}
			}
		}
	}
}
