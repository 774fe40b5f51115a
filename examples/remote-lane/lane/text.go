package main

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable spells out whatever a terminal would obey rather than show, except
// newlines and tabs. It judges each character alone, so a sequence that is split
// over two calls is disarmed too.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// printableLine also spells out newlines and tabs, so that a file's name cannot
// pose as a line of lane's own.
func printableLine(text string) string { return lineBreakers.Replace(printable(text)) }

var lineBreakers = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// doubleWidth is the East Asian scripts and the emoji, by block. Where a
// terminal disagrees, a row is cut or ends early, and the others keep their places.
var doubleWidth = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x1100, Hi: 0x115f, Stride: 1},
		{Lo: 0x2e80, Hi: 0xa4cf, Stride: 1},
		{Lo: 0xac00, Hi: 0xd7a3, Stride: 1},
		{Lo: 0xf900, Hi: 0xfaff, Stride: 1},
		{Lo: 0xfe30, Hi: 0xfe6f, Stride: 1},
		{Lo: 0xff01, Hi: 0xff60, Stride: 1},
		{Lo: 0xffe0, Hi: 0xffe6, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x1f300, Hi: 0x1faff, Stride: 1}, {Lo: 0x20000, Hi: 0x3fffd, Stride: 1}},
}

// cells returns how many columns a printable character takes.
func cells(r rune) int {
	switch {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case unicode.Is(doubleWidth, r):
		return 2
	}
	return 1
}

func width(text string) (columns int) {
	for _, r := range text {
		columns += cells(r)
	}
	return columns
}

// clip returns as much of the start of a printable line as fits.
func clip(line string, columns int) string {
	for i, r := range line {
		columns -= cells(r)
		if columns < 0 {
			return line[:i]
		}
	}
	return line
}

// wrap breaks printable text into rows, at a space where it can.
func wrap(text string, columns int) (rows []string) {
	columns = max(columns, 2) // any one character must fit
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		line = strings.TrimSuffix(line, "\n")
		for row := clip(line, columns); len(row) < len(line); row = clip(line, columns) {
			if space := strings.LastIndexByte(line[:len(row)+1], ' '); space > 0 {
				rows, line = append(rows, line[:space]), line[space+1:]
			} else {
				rows, line = append(rows, row), line[len(row):]
			}
		}
		rows = append(rows, line)
	}
	return rows
}
