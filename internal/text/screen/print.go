package screen

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// maxCluster limits the bytes of combining marks on one character.
const maxCluster = 64

var colourQuery = regexp.MustCompile(`^\x1b\]1[012];\?$`)

func (s *Screen) take(k kind, token string) {
	switch k {
	case textToken:
		s.plain = append(s.plain, token...)
		s.print(strings.ToValidUTF8(token, string(utf8.RuneError)))
	case controlToken:
		if token == "\n" || token == "\t" {
			s.plain = append(s.plain, token...)
		}
		if token >= "\b" && token <= "\r" {
			s.atEdge, s.last = false, ""
		}
		s.send(token)
	case escapeToken:
		switch token {
		case "\x1bc":
			s.modes = modes{}
		case "\x1bE":
			token = "\r\x1bD"
		}
		if len(token) == 2 && token != "\x1b\\" || token[0] == '\r' { // a longer one picks a character set
			s.atEdge = false
		}
		s.send(token)
	case csiToken:
		s.control(token)
	case stringToken:
		if colourQuery.MatchString(token) {
			s.send(token + "\a")
		}
	}
}

// control passes a control sequence to the emulator, and works around the sequences that the emulator gets wrong.
func (s *Screen) control(token string) {
	columns, rows := s.emulator.Width(), s.emulator.Height()
	params, final := token[2:len(token)-1], token[len(token)-1]
	first, second, _ := strings.Cut(params, ";")
	n, err := strconv.Atoi(first)
	switch {
	case params == "5" && final == 'n':
		_, _ = io.WriteString(s.emulator.InputPipe(), "\x1b[0n") // a closed screen answers nothing
		return
	case final == 'b': // repeat
		s.print(strings.Repeat(s.last, min(max(n, 1), columns*rows)))
		return
	case params == "3" && final == 'J': // the scrollback alone
		return
	case params == "1" && final == 'J':
		s.eraseAbove()
		token = "\x1b[1K"
	case params == "" && (final == 's' || final == 'u'):
		token = map[byte]string{'s': "\x1b7", 'u': "\x1b8"}[final]
	case params == "?47":
		token = "\x1b[?1047" + string(final)
	case (params == "" || err == nil) && (final == 'P' || final == '@'):
		s.atEdge = false
		s.shift(map[byte]int{'P': -1, '@': 1}[final] * min(max(n, 1), columns))
		return
	case params == "0" && strings.IndexByte("ABCDEFGILMSTXZ`ade", final) >= 0:
		token = "\x1b[" + string(final)
	case final == 'r':
		// A region that is taller than the screen, as just after a resize.
		if bottom, _ := strconv.Atoi(second); bottom > rows {
			token = "\x1b[" + first + "r"
		}
	case err == nil && n > columns+rows && strings.IndexByte("ILMSTXZ", final) >= 0:
		token = fmt.Sprintf("\x1b[%d%c", columns+rows, final)
	}
	if strings.IndexByte("mnhlcpq", final) < 0 { // these leave the cursor alone
		s.atEdge = false
	}
	s.send(token)
}

// print writes text. It handles wrapping, insert mode and combining marks itself, without the emulator.
func (s *Screen) print(text string) {
	for text != "" {
		piece, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		if piece == "" {
			return
		}
		text = text[len(piece):]
		if r, _ := utf8.DecodeRuneInString(piece); r >= 0x80 && r < 0xa0 || len(piece) > maxCluster {
			continue
		}
		if width == 0 {
			s.combine(piece)
		} else {
			s.put(piece, width)
		}
	}
}

func (s *Screen) put(character string, width int) {
	columns, at := s.emulator.Width(), s.emulator.CursorPosition()
	if !s.modes.noWrap && (s.atEdge || at.X+width > columns) {
		s.send("\r\x1bD")
		at = s.emulator.CursorPosition()
	}
	if s.modes.insert {
		s.shift(width)
	}
	s.send(character)
	s.last, s.lastX, s.lastY = character, at.X, at.Y
	s.atEdge = at.X+width >= columns && s.emulator.CursorPosition().X == columns-1
}

// combine adds a mark to a character that came in an earlier piece.
func (s *Screen) combine(mark string) {
	if cell := s.emulator.CellAt(s.lastX, s.lastY); s.last != "" && cell != nil && len(cell.Content) < maxCluster {
		joined := *cell
		joined.Content += mark
		s.emulator.SetCell(s.lastX, s.lastY, &joined)
	}
}
