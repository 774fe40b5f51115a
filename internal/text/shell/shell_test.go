package shell_test

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/text/shell"
)

func TestWordsSurviveARealShell(t *testing.T) {
	const special = " \t\n'\"\\$`*?[]{}()<>|&;#~!=%,-a"
	words := []string{"", "~", "~root", "a=b", "#", "*", "$HOME", "a\n", "{a,b}", "é", "'", "''"}
	for b := 1; b < 256; b++ {
		words = append(words, string([]byte{byte(b)}))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		word := make([]byte, random.IntN(10))
		for i := range word {
			word[i] = special[random.IntN(len(special))]
		}
		words = append(words, string(word))
	}
	for _, sh := range []string{"sh", "bash"} {
		cmd := exec.Command(sh, "-c", shell.Join(append([]string{"printf", `%s\0`}, words...)))
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		got := strings.Split(string(out), "\x00")
		if err != nil || len(got) != len(words)+1 {
			t.Fatalf("%s gave %d words for %d: %v", sh, len(got)-1, len(words), err)
		}
		for i, word := range words {
			if got[i] != word {
				t.Errorf("%s read %s as %q, want %q", sh, shell.Quote(word), got[i], word)
			}
		}
	}
}

func TestOnlyWhatNeedsQuotesGetsThem(t *testing.T) {
	got := shell.Join([]string{"scp", "-r", "me@engine:/a_b/c.txt", "a=b", "it's"})
	if want := `scp -r me@engine:/a_b/c.txt 'a=b' 'it'\''s'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestIsName(t *testing.T) {
	for s, want := range map[string]bool{"a": true, "_A1": true, "": false, "1a": false, "a-b": false, "a\n": false, "é": false} {
		if got := shell.IsName(s); got != want {
			t.Errorf("IsName(%q) = %t, want %t", s, got, want)
		}
	}
}
