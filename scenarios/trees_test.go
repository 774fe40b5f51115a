package scenarios_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/scenarios"
)

// growTree writes the commands that make a random tree.
func growTree(b *strings.Builder, random *rand.Rand, dir string, depth int) {
	names := []string{
		"a", "end", ".hidden", "-n", "two words", "new\nline", "é世", `back\slash`, "it's", "..dots", "*", strings.Repeat("long", 40),
	}
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	finish := func(name, mode string) {
		fmt.Fprintf(b, "touch -d @%d %s; chmod %s %[2]s\n", random.IntN(2e9), shell.Quote(name), mode)
	}
	fmt.Fprintln(b, "mkdir", shell.Quote(dir))
	for _, i := range random.Perm(len(names))[:random.IntN(len(names)/2+1)] {
		switch name, kind := dir+"/"+names[i], random.IntN(4); {
		case kind == 0:
			fmt.Fprintln(b, "ln -s --", shell.Quote(pick("..", "/absent", pick(names...))), shell.Quote(name))
		case kind == 1 && depth > 0:
			growTree(b, random, name, depth-1)
		default:
			fmt.Fprintf(b, "yes %d | head -c %s >%s\n", random.Int(), pick("0", "1", "512", "140000"), shell.Quote(name))
			finish(name, pick("644", "400", "755"))
		}
	}
	finish(dir, pick("755", "500", "777"))
}

// The trees are compared by find and sha256sum, which share no code with copy.
func TestRandomTreesSurviveCopy(t *testing.T) {
	t.Parallel()
	const describe = `#!/bin/sh -e
cd "$1"
{ find . ! -type l -printf '%p %y %m %Ts\0'; find . -type l -printf '%p -> %l\0'; ` +
		`find . -type f -exec sha256sum -z {} +; } | LC_ALL=C sort -z | sha256sum
`
	var grow strings.Builder
	for seed := range uint64(12) {
		growTree(&grow, rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("trees/", seed), 2)
	}
	result, got := transcript(t, `
surface$ mkdir trees && sh -e grow && ./describe trees
capture sum
copy surface:trees engine:~/there/
engine$ ./describe ~/there/trees
stdout -exact $sum
copy engine:~/there/trees surface:back
surface$ ./describe back
stdout -exact $sum
same surface:trees surface:back
-- compose.yaml --
services: {surface: {}, engine: {}}
-- surface:grow --
`+grow.String()+"-- surface:describe --\n"+describe+"-- engine:describe --\n"+describe, scenarios.Options{})
	if result.Outcome != scenarios.Passed {
		t.Error(got)
	}
}
