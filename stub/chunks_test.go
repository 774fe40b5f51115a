package stub_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/stub"
)

func randomText(random *rand.Rand, most int) string {
	pieces := []string{
		"a", "word", " ", "  ", "\t", "\n", "\n\n", "\r\n", "é", "世", "👩‍💻",
		"\u00a0", "\u2028", "\x00", `"`, `\`, "<&>", "data: [DONE]", "event: x",
	}
	var b strings.Builder
	for range 1 + random.IntN(most) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

// deltas joins the pieces of a streamed reply, and leaves out any that repeat them whole.
func (s server) deltas(t *testing.T, path, body string) string {
	t.Helper()
	if path != responsesPath {
		return s.said(t, path, body)
	}
	var sum strings.Builder
	for _, e := range s.send(t, path, body).events(t) {
		var delta string
		if strings.HasSuffix(e.Type, ".delta") {
			must(t, json.Unmarshal(e.Delta, &delta))
		} else if e.Type == "response.output_item.added" && e.Item.Name != "" {
			delta = e.Item.Name + " "
		}
		sum.WriteString(delta)
	}
	return sum.String()
}

func TestChunksAddUpToTheWholeReply(t *testing.T) {
	t.Parallel()
	s := serveRules(t)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		reply := stub.Reply{Text: randomText(random, []int{3, 30, 30, 3000}[seed%4])}
		want := reply.Text
		for range random.IntN(3) {
			arguments := `{"command":` + quoted(randomText(random, 20)) + `}`
			reply.Calls, want = append(reply.Calls, stub.Call{Tool: "shell", Arguments: arguments}), want+"shell "+arguments
		}
		must(t, s.SetScript(stub.Script{Rules: []stub.Rule{rule("go", reply)}}))
		for _, path := range paths {
			equal(t, fmt.Sprintf("seed %d, %s whole", seed, path), s.said(t, path, anyDialect("go", false)), want)
			equal(t, fmt.Sprintf("seed %d, %s streamed", seed, path), s.deltas(t, path, anyDialect("go", true)), want)
		}
	}
}
