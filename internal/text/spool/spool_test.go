package spool

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// filled returns a spool that was given each of the parts in one write.
func filled(t *testing.T, parts ...string) *Spool {
	t.Helper()
	s := New(NewBudget(1 << 30))
	t.Cleanup(s.Close)
	for _, part := range parts {
		write(t, s, part)
	}
	return s
}

func write(t *testing.T, s *Spool, part string) {
	t.Helper()
	if n, err := s.Write([]byte(part)); n != len(part) || err != nil {
		t.Errorf("wrote %d of %d bytes: %v", n, len(part), err)
	}
}

func load(t *testing.T, text Text) string {
	t.Helper()
	s, err := text.Load()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOutputMovesToDiskAndLeavesNoFile(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	s := filled(t)
	var texts []Text
	parts := []string{"", "first", strings.Repeat("x", inMemory-len("first")), "y", "last"}
	for i, part := range parts {
		write(t, s, part)
		texts = append(texts, s.Text())
		if onDisk := s.file != nil && s.data == nil; onDisk != (i >= 3) {
			t.Errorf("at %d bytes, on disk is %v", s.Text().Len(), onDisk)
		}
	}
	for i, text := range texts {
		if got, want := load(t, text), strings.Join(parts[:i+1], ""); got != want {
			t.Errorf("the text taken after write %d is not the %d bytes written by then; it has %d", i, len(want), len(got))
		}
	}
	if got := load(t, s.Text().From(inMemory-2).Slice(1, 5)); got != "xyla" {
		t.Errorf("a slice of a slice is %q", got)
	}
	if left, err := os.ReadDir(tmp); len(left) > 0 || err != nil {
		t.Errorf("the temporary folder holds %v, %v", left, err)
	}
}

func TestSpoolsShareTheirBudget(t *testing.T) {
	budget := NewBudget(1 << 10)
	stdout, stderr := New(budget), New(budget)
	write(t, stdout, strings.Repeat("o", 1000))
	write(t, stderr, strings.Repeat("e", 24))
	for _, s := range []*Spool{stdout, stderr} {
		if n, err := s.Write([]byte("!")); n != 0 || err == nil ||
			!strings.Contains(err.Error(), "limit of 1 KiB for one step; send it to a file") {
			t.Errorf("a byte too many: got %d, %v", n, err)
		}
	}
	if out, errs := stdout.Text().Len(), stderr.Text().Len(); out != 1000 || errs != 24 {
		t.Errorf("they hold %d and %d bytes, want what fitted", out, errs)
	}
}

func TestNoRoomOnDiskKeepsWhatCameBefore(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	s := filled(t, "kept")
	if n, err := s.Write(make([]byte, inMemory)); n != 0 || !os.IsNotExist(err) {
		t.Errorf("got %d, %v; want the cause", n, err)
	}
	if got := load(t, s.Text()); got != "kept" {
		t.Errorf("it holds %q", got)
	}
}

func TestAReaderSeesWholeWritesOnly(t *testing.T) {
	s, line := filled(t), strings.Repeat("x", 9999)+"\n"
	var writers sync.WaitGroup
	defer writers.Wait()
	for range 4 {
		writers.Go(func() {
			for range 20 {
				write(t, s, line)
			}
		})
	}
	for range 100 {
		if got := load(t, s.Text()); got != strings.Repeat(line, len(got)/len(line)) {
			t.Fatalf("%d bytes are not whole lines", len(got))
		}
	}
	writers.Wait()
	if s.Text().Len() != 800_000 {
		t.Errorf("it holds %d bytes", s.Text().Len())
	}
}

func numbered(first, last int) string {
	var b strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&b, "%07d\n", i)
	}
	return b.String()
}

func TestExcerpt(t *testing.T) {
	end := strings.Repeat("x", excerptBytes)
	for name, c := range map[string]struct{ text, want string }{
		"empty":         {"", ""},
		"40 lines":      {numbered(1, 40), numbered(1, 40)},
		"41 lines":      {numbered(1, 41), numbered(1, 20) + "[8 bytes left out]\n" + numbered(22, 41)},
		"on disk":       {numbered(1, 1<<17+40), numbered(1, 20) + "[1 MiB left out]\n" + numbered(1<<17+21, 1<<17+40)},
		"a long line":   {end + end, end + end},
		"a longer line": {end + "cut" + end, end + "\n[3 bytes left out]\n" + end},
	} {
		if got := filled(t, c.text).Text().Excerpt().Show(strings.Clone); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestNoCutShowsPartOfWhatIsMasked(t *testing.T) {
	const secret = "SECRETSECRETSECRET"
	mask := strings.NewReplacer(secret, "***").Replace
	for _, middle := range []int{100, 1 << 16} {
		for shift := range len(secret) {
			edge := strings.Repeat(".", excerptBytes-shift)
			got := String(edge + secret + strings.Repeat(".", middle) + secret + edge).Excerpt().Show(mask)
			if strings.ContainsAny(got, "SECRT") {
				t.Errorf("with a cut %d bytes into it: %s", shift, strings.ReplaceAll(got, ".", ""))
			}
		}
	}
}

func TestNoCutShowsWhenMaskingShrinksTheText(t *testing.T) {
	secret := strings.Repeat("S", 40) + "!"
	got := String(strings.Repeat(secret, 1000)).Excerpt().Show(strings.NewReplacer(secret, "***").Replace)
	if strings.ContainsAny(got, "S!") || !strings.HasPrefix(got, "***") || !strings.HasSuffix(got, "***") {
		t.Errorf("got %s", got)
	}
}

func TestNoCutSplitsACharacter(t *testing.T) {
	for _, count := range []int{2000, 5000} {
		if got := String(strings.Repeat("日", count)).Excerpt().Show(strings.Clone); !utf8.ValidString(got) {
			t.Errorf("the excerpt of %d characters has %q", count, strings.ReplaceAll(got, "日", ""))
		}
	}
}

func TestAnExcerptOfAClosedSpoolSaysSo(t *testing.T) {
	s := filled(t, strings.Repeat("x", inMemory+1))
	s.Close()
	if got := s.Text().Excerpt().Show(strings.Clone); !strings.Contains(got, "cannot be read back") {
		t.Errorf("got %q", got)
	}
}

func TestSize(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 bytes", 1023: "1023 bytes", 1024: "1 KiB", 1536: "1.5 KiB", 10 << 20: "10 MiB", 1 << 30: "1 GiB",
	} {
		if got := Size(n); got != want {
			t.Errorf("Size(%d) = %q, want %q", n, got, want)
		}
	}
}
