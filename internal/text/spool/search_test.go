package spool

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// chunk is how far the search for a literal moves at a time.
const chunk = 256 << 10

func compile(t *testing.T, expr string, whole bool) Pattern {
	t.Helper()
	p, err := Regexp(expr, whole)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func matches(t *testing.T, p Pattern, text Text) (all []Match) {
	t.Helper()
	if err := p.Each(t.Context(), text, func(m Match) bool { all = append(all, m); return true }); err != nil {
		t.Fatal(err)
	}
	return all
}

// wantSpans checks the matches against offsets as package regexp gives them.
func wantSpans(t *testing.T, p Pattern, text Text, want [][]int) {
	t.Helper()
	var got [][]int
	for _, m := range matches(t, p, text) {
		got = append(got, []int{int(m.Start), int(m.End)})
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d matches, %v; want %d, %v", len(got), got[:min(len(got), 9)], len(want), want[:min(len(want), 9)])
	}
}

func TestALiteralIsFoundOnceWhereverAChunkEnds(t *testing.T) {
	const needle = "needle"
	for _, edge := range []int{chunk, 2 * chunk} {
		for at := edge - len(needle); at <= edge+2*len(needle); at++ {
			for _, after := range []string{"", "needl"} {
				text := filled(t, strings.Repeat(".", at), needle, after).Text()
				wantSpans(t, Literal(needle), text, [][]int{{at, at + len(needle)}})
			}
		}
	}
}

func TestMatchesOfALiteralNeverOverlap(t *testing.T) {
	const size = 3*chunk + 11
	text := filled(t, strings.Repeat("a", size)).Text()
	for _, length := range []int{7, 1000, chunk + 1, size, size + 1} {
		var want [][]int
		for at := 0; at+length <= size; at += length {
			want = append(want, []int{at, at + length})
		}
		wantSpans(t, Literal(strings.Repeat("a", length)), text, want)
	}
}

func TestRegexpsMatchAsInPackageRegexp(t *testing.T) {
	texts := []string{
		"", "aaa", "ab ab\nab\n\nb", "é日本 aé\n", "a\xffb\xe6\x97", strings.Repeat("x", 511) + "éab\n" + strings.Repeat("y", 600) + "b",
	}
	for _, expr := range []string{
		``, `a`, `a*`, `a*?`, `^`, `$`, `^a`, `b$`, `^$`, `\b`, `\Ba`, `\Aa`, `b\z`, `.`, `é|ab`, `(?i)AB`, `(?s)a.*b`, `\pL+`,
	} {
		t.Run(expr, func(t *testing.T) {
			for _, text := range texts {
				wantSpans(t, compile(t, expr, false), String(text), regexp.MustCompile("(?m)"+expr).FindAllStringIndex(text, -1))
			}
		})
	}
}

func TestARegexpSpansWhatWasInMemoryAndWhatCameAfter(t *testing.T) {
	text := filled(t, strings.Repeat(".", inMemory-4)+"\nid=", "42\n").Text()
	wantSpans(t, compile(t, `^id=\d+$`, false), text, [][]int{{inMemory - 3, inMemory + 2}})
}

func TestGroups(t *testing.T) {
	for _, c := range []struct {
		expr  string
		whole bool
		want  []string
	}{
		{`\d+`, false, []string{"1", "22"}},
		{`(\w)=(\d+)`, false, []string{"a", "b"}},
		{`(?:(b)|a)=`, false, []string{"", "b"}},
		{`\Q=2`, false, []string{"=2"}},
		{`a=1\nb=(\d+)`, true, []string{"22"}},
		{`a=1|b=22`, true, nil},
		{`^b=22$`, true, nil},
	} {
		var got []string
		for _, m := range matches(t, compile(t, c.expr, c.whole), String("z=0 a=1\nb=22").From(4)) {
			got = append(got, load(t, m.Group))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.expr, got, c.want)
		}
	}
}

func TestABadRegexpIsQuotedAsWritten(t *testing.T) {
	for _, expr := range []string{`(a`, `a)(b`} {
		if _, err := Regexp(expr, true); err == nil || !strings.Contains(err.Error(), "`"+expr+"`") {
			t.Errorf("%s: got %v", expr, err)
		}
	}
}

func TestASearchStops(t *testing.T) {
	for name, p := range map[string]Pattern{"literal": Literal("a"), "regexp": compile(t, "a", false)} {
		t.Run(name, func(t *testing.T) {
			s := filled(t, "a", strings.Repeat(".", 2*chunk), "a")
			var visits int
			if err := p.Each(t.Context(), s.Text(), func(Match) bool { visits++; return false }); err != nil || visits != 1 {
				t.Errorf("when told to: %d visits, %v", visits, err)
			}
			cause := errors.New("out of time")
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if err := p.Each(ctx, s.Text(), func(Match) bool { cancel(cause); return true }); !errors.Is(err, cause) {
				t.Errorf("when its context ends: got %v", err)
			}
			s.Close()
			if err := p.Each(t.Context(), s.Text(), func(Match) bool { return true }); !errors.Is(err, os.ErrClosed) {
				t.Errorf("when the text cannot be read: got %v", err)
			}
		})
	}
}
