package syntax

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/text/shell"
)

const valueOfV = `two  words * 'q' \ $v`

// split reads a verb's arguments, with valueOfV for every variable.
func split(line string) (texts []string, ok bool) {
	c := &Cursor{Parser: &Parser{Scenario: &Scenario{}}, text: line}
	words, ok := c.readWords()
	for _, w := range words {
		texts = append(texts, w.Expand(func(string) string { return valueOfV }))
	}
	return texts, ok
}

// randomWord mixes every way to quote. It leaves bare nothing that sh would split,
// glob or run.
func randomWord(random *rand.Rand) string {
	some := func(pieces ...string) (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	var Word string
	for Word == "" || random.IntN(2) == 0 {
		Word += []string{
			some("a", "é", "=", ":", "a#", `\ `, `\'`, `\"`, `\\`, `\$`, `\#`, `\*`, `\n`, "\u00a0"),
			"'" + some("a", " ", "\t", `"`, `\`, "$v", "#", "*", "`") + "'",
			`"` + some("a", " ", "\t", "'", `\"`, `\\`, `\$`, "\\`", `\n`, `\'`, "#", "*", "${v}", "$v-", "$ ") + `"`,
		}[random.IntN(3)]
	}
	return Word
}

func TestWordsAreReadAsARealShellReadsThem(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		written := make([]string, 300)
		for i := range written {
			written[i] = randomWord(random)
		}
		line := strings.Join(written, []string{" ", "\t", "  "}[seed%3]) + " # it's a comment"
		out, err := exec.Command("sh", "-c", fmt.Sprintf(`v=%s; printf '%%s\0' %s`, shell.Quote(valueOfV), line)).Output()
		want := strings.Split(string(out), "\x00")
		got, _ := split(line)
		if err != nil || len(got) != len(written) || len(want) != len(written)+1 {
			t.Fatalf("seed %d: of %d words we read %d, and sh %d: %v", seed, len(written), len(got), len(want)-1, err)
		}
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("seed %d: %s is read as %q, and by sh as %q", seed, written[i], got[i], want[i])
			}
		}
	}
}

// What is read from any line survives being quoted, and so does the line itself.
func FuzzWords(f *testing.F) {
	f.Add(`a 'b c'"d\"$v" \$ '' # e`)
	f.Add(`${ "`)
	f.Fuzz(func(t *testing.T, line string) {
		words, _ := split(line)
		words = append(words, line)
		if again, ok := split(shell.Join(words)); !ok || !slices.Equal(again, words) {
			t.Errorf("%q comes back as %q", words, again)
		}
	})
}
