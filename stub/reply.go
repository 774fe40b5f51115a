package stub

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A reply is what the model says next, independent of the dialect.
type reply struct {
	// chunks are the text, in the pieces in which it is streamed.
	chunks []string
	calls  []toolCall
	// compaction, if set, replaces chunks and calls. It is the summary for the dialect's compaction item.
	compaction string
	// failure, if set, makes the reply an error, and the fields above are unused.
	failure *problem

	unmatched bool
	// rule counts from 1, and is 0 for a marker.
	rule int
	// slow asks for the pause of PROBE-SLOW.
	slow bool
	faults
}

// faults are the delays and errors that a script adds to the delivery of a reply.
type faults struct {
	pause      time.Duration
	barrier    *barrier
	cutAfter   int
	brokenJSON bool
}

func say(chunks ...string) reply { return reply{chunks: chunks} }

func (r reply) text() string { return strings.Join(r.chunks, "") }

func (r reply) status() int {
	if r.failure != nil {
		return r.failure.status
	}
	return http.StatusOK
}

// An answer is a reply with all else that a dialect needs to write it.
type answer struct {
	reply
	// serial makes the ids unique: a turn's number, or "side" and a number.
	serial      string
	model       string
	previous    string
	inputTokens int
	usageChunk  bool
}

func (a *answer) outputTokens() int {
	size := len(a.compaction)
	for _, chunk := range a.chunks {
		size += len(chunk)
	}
	for _, call := range a.calls {
		size += len(call.input)
	}
	return tokens(size)
}

// id names the answer itself, as in resp_stub_7.
func (a *answer) id(prefix string) string { return prefix + "_stub_" + a.serial }

// callID names the answer's ith call, as in call_stub_7_0.
func (a *answer) callID(prefix string, i int) string { return a.id(prefix) + "_" + strconv.Itoa(i) }

// calledTogether reports whether two IDs belong to different calls of one answer. Some clients list such calls and
// their results pair by pair, which would otherwise look like several rounds.
func calledTogether(a, b string) bool {
	i := strings.LastIndexByte(a, '_') + 1
	return a != b && strings.Contains(a[:max(i-1, 0)], "_stub_") && strings.HasPrefix(b, a[:i])
}
