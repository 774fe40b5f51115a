package screen_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/text/screen"
)

func shown(s *screen.Screen) string {
	rows := s.Rows()
	for i := range rows {
		rows[i] = strings.TrimRight(rows[i], " ")
	}
	return strings.TrimRight(strings.Join(rows, "|"), "|")
}

func blank(t testing.TB) *screen.Screen {
	s := screen.New(10, 3, func([]byte) {})
	t.Cleanup(s.Close)
	return s
}

var prints = map[string]struct{ input, want string }{
	"colours":                    {"a\x1b[1;31mb\x1b[0m\r\nc", "ab|c"},
	"wrapping":                   {"0123456789ab", "0123456789|ab"},
	"a full row and a newline":   {"0123456789\r\nab", "0123456789|ab"},
	"a colour at the edge":       {"0123456789\x1b[mab", "0123456789|ab"},
	"no wrapping":                {"\x1b[?7l0123456789ab", "012345678b"},
	"scrolling":                  {"1\r\n2\r\n3\r\n4", "2|3|4"},
	"moving and erasing":         {"hello\x1b[1;3H\x1b[K\x1b[3;2Hx", "he|| x"},
	"the other screen":           {"kept\x1b[?1049hgone\x1b[?1049l!", "kept!"},
	"wide, up to the edge":       {"01234567世界", "01234567世|界"},
	"wide, over the edge":        {"012345678世x", "012345678|世x"},
	"a combining mark":           {"e\u0301x", "e\u0301x"},
	"insert mode":                {"ac\b\x1b[4hb\x1b[4lC", "abC"},
	"a title with 0x9c in it":    {"\x1b]0;✳ busy\aa\x1b]2;✳\x1b\\b", "ab"},
	"a region that is too tall":  {"\x1b[1;24r1\r\n2\r\n3\r\n4", "2|3|4"},
	"repeating":                  {"─\x1b[3b", "────"},
	"line drawing":               {"\x1b(0lqk\x1b(Bq", "┌─┐q"},
	"huge counts":                {"x\x1b[999999999S\x1b[999999999@\x1b[Hy", "y"},
	"queries":                    {"\x1b[c\x1b[6n\x1bP+q544e\x1b\\\x1b[>0q\x1b[?uok", "ok"},
	"a sequence cut short":       {"\x1b[12\x1b[1ma\x1b[3\x18b", "ab"},
	"a sequence cut by a letter": {"\x1b é\x1b[1世\x1b\xe0\x1b[mx", "é世\ufffdx"},
	"deleting a wide character":  {"日本語です\x1b[3G\x1b[2P", "日語です"},
	"inserting before wide ones": {"日本語です\x1b[3G\x1b[@x", "日x本語で"},
	"saving the cursor":          {"ab\x1b[s\x1b[3;3Hx\x1b[uY", "abY||  x"},
	"the next line":              {"one\x1bEtwo", "one|two"},
	"erasing the scrollback":     {"keep\x1b[3J!", "keep!"},
	"erasing above":              {"gone\r\nabcdef\x1b[2G\x1b[1J", "|  cdef"},
	"the older other screen":     {"ab\x1b[?47hcd\x1b[?47l", "ab"},
	"a count of zero":            {"a\x1b[0Cb\x1b[0Dc", "a c"},
	"not UTF-8":                  {"a\xffb", "a\ufffdb"},
}

func TestPrintsWholeAndByteByByte(t *testing.T) {
	for name, c := range prints {
		whole, split := blank(t), blank(t)
		whole.Feed([]byte(c.input))
		for i := range len(c.input) {
			split.Feed([]byte{c.input[i]})
		}
		if shown(whole) != c.want || shown(split) != c.want {
			t.Errorf("%s: got %q whole and %q split, want %q", name, shown(whole), shown(split), c.want)
		}
	}
}

func TestAnswers(t *testing.T) {
	replies := make(chan string, 1)
	s := screen.New(10, 3, func(reply []byte) { replies <- string(reply) })
	defer s.Close()
	for _, c := range [][2]string{
		{"ab\x1b[6n", "\x1b[1;3R"}, {"\x1b[5n", "\x1b[0n"}, {"\x1b[c", "\x1b[?62;"}, {"\x1b]11;?\x1b\\", "\x1b]11;rgb:"},
	} {
		s.Feed([]byte(c[0]))
		if got := <-replies; !strings.HasPrefix(got, c[1]) {
			t.Errorf("%q got the answer %q, want %q", c[0], got, c[1])
		}
	}
}

func TestPlainTextKeysAndResize(t *testing.T) {
	s := blank(t)
	if plain := string(s.Feed([]byte("\x1b[?1h\x1b[1mone\x1b[m\r\n\x1b]0;title\atwo\r\nthree"))); plain != "one\ntwo\nthree" ||
		!s.ApplicationKeys() {
		t.Errorf("got %q, and application keys %v", plain, s.ApplicationKeys())
	}
	s.Resize(4, 2)
	if shown(s) != "two|thre" {
		t.Errorf("after a shrink it shows %q", shown(s))
	}
}

func FuzzFeed(f *testing.F) {
	for _, c := range prints {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		s := blank(t)
		s.Feed([]byte(input))
		s.Resize(7, 2)
		s.Feed([]byte(input + "\x18\x1bcok"))
		if got := shown(s); got != "ok" {
			t.Errorf("after a reset it shows %q", got)
		}
	})
}
