package stub

import (
	"slices"
	"strings"
)

// A turn is where a conversation stands: the person's latest message, and what
// tools have returned since.
type turn struct {
	// number counts the person's messages.
	number int
	text   string
	// results holds the last result of each round of calls.
	results []string
	// calls holds the calls of each round, and pending those that await a result.
	calls   [][]toolCall
	pending []toolCall
}

// result returns the latest tool result, or "" if there is none.
func (t turn) result() string {
	if len(t.results) == 0 {
		return ""
	}
	return t.results[len(t.results)-1]
}

// before returns the turn as it stood ahead of a round's calls.
func (t turn) before(round int) turn {
	return turn{number: t.number, text: t.text, results: t.results[:round], calls: t.calls[:round]}
}

// after returns the turn that more messages lead to. fromAgent says that the
// client is a known coding agent.
func (t turn) after(messages []message, fromAgent bool) turn {
	// A stored turn is shared by every request that continues it.
	t.results, t.calls, t.pending = slices.Clone(t.results), slices.Clone(t.calls), slices.Clone(t.pending)
	if last := len(t.calls) - 1; last >= 0 {
		t.calls[last] = slices.Clip(t.calls[last])
	}
	var inRound bool
	var lastCall string
	for _, m := range messages {
		switch m.from {
		case byUser:
			if own := ownParts(m.parts, fromAgent); len(own) > 0 {
				t, inRound = turn{number: t.number + 1, text: unquote(strings.Join(own, "\n"))}, false
			}
		case byAssistant:
			t.pending, inRound = append(t.pending, m.calls...), false
		case byTool:
			if len(t.results) > 0 && (inRound || calledTogether(lastCall, m.callID)) {
				last := len(t.results) - 1
				t.results, t.calls[last] = t.results[:last], append(t.calls[last], t.pending...)
			} else {
				t.calls = append(t.calls, t.pending)
			}
			t.pending = nil
			t.results, inRound, lastCall = append(t.results, toolOutput(m.parts)), true, m.callID
		case bySystem:
		}
	}
	return t
}
