package yamlfile

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestTheLimitIsOverAllFiles(t *testing.T) {
	var tally Tally
	if err := tally.Add([]byte(strings.Repeat("1,", maxMarks-2))); err != nil {
		t.Fatal(err)
	}
	err := tally.Add([]byte("a: http://a-b:80\né: [1]"))
	if err == nil || err.Line != 2 || err.Column != 4 || !strings.Contains(err.Message, "limit of 250000") {
		t.Errorf("got %#v", err)
	}
}

func TestProseOfFourMiBPasses(t *testing.T) {
	const line = "    Well, this is one well-known line of text: it has commas, too.\n"
	if err := new(Tally).Add([]byte("text: |\n" + strings.Repeat(line, 4<<20/len(line)))); err != nil {
		t.Error(err)
	}
}

func countNodes(n *yaml.Node) int {
	count := 1
	for _, c := range n.Content {
		count += countNodes(c)
	}
	return count
}

// A mark brings at most a key, its value and a mapping around them.
func FuzzTally(f *testing.F) {
	for _, item := range []string{"- a\n", "-\n", "-\u0085", "- ", "a:\n", "?\n"} {
		f.Add(strings.Repeat(item, 9))
	}
	f.Add(`["a":1,"a":1,{a,b,c},[[[]]]]`)
	f.Fuzz(func(t *testing.T, text string) {
		var tally Tally
		var document yaml.Node
		// UTF-16 is decoded before it is counted.
		if strings.Contains(text, "\xff") || tally.Add([]byte(text)) != nil || yaml.Unmarshal([]byte(text), &document) != nil {
			return
		}
		if nodes := countNodes(&document); nodes > 2+3*tally.marks {
			t.Errorf("%d marks stand for %d nodes", tally.marks, nodes)
		}
	})
}
