package stub

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// An exchange is one request that has been understood.
type exchange struct {
	*conversation
	dialect   *dialect
	size      int
	text      string
	fromAgent bool
	turn      turn
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request, e endpoint) {
	x, err := m.readRequest(w, r, e.dialect)
	if err != nil {
		m.journal.tally(&m.journal.counts.Refused)
		e.dialect.refuse(w, asProblem(err))
		return
	}
	a := &answer{model: cmp.Or(x.model, ModelID), previous: x.previous, inputTokens: tokens(len(x.text)), usageChunk: x.usageChunk}
	if e.side != nil {
		a.serial = m.noteSideRequest(x)
		writeJSON(w, http.StatusOK, e.side(x.conversation, a))
		return
	}
	var stopped *waiter
	if p := purposeOf(r.Header, x.conversation, x.turn, x.fromAgent); p != forTurn {
		a.reply, a.serial = sideReply(x.conversation, p), m.noteSideRequest(x)
	} else {
		a.reply = decide(*m.rules.Load(), x.turn, x.callable())
		if a.slow && a.pause == 0 {
			a.pause = m.slowPause
		}
		// Enter the gate first, so that a request in the journal already counts as waiting.
		stopped = m.gate.enter(r.Context(), a.pause, a.barrier)
		a.serial = strconv.Itoa(m.journal.add(x.record(r, a.reply)))
	}
	if x.store && a.failure == nil {
		// A request that continues this response sends the results without the calls.
		x.turn.pending = a.calls
		m.store.put(a.id("resp"), x.turn, x.tools)
	}
	newDelivery(e.dialect, a, x.stream).send(w, r, &m.gate, stopped)
}

// noteSideRequest returns the serial number for the request's answer.
func (m *Model) noteSideRequest(x *exchange) string {
	m.others.keep(&m.others.side, []byte(x.text))
	return "side" + strconv.Itoa(m.journal.tally(&m.journal.counts.Side))
}

func (m *Model) readRequest(w http.ResponseWriter, r *http.Request, d *dialect) (*exchange, error) {
	body, err := readBody(w, r)
	if err != nil {
		drain(r)
		return nil, err
	}
	x, err := m.decode(r, d, body)
	if err != nil {
		m.others.keep(&m.others.refused, body)
		return nil, err
	}
	m.others.keep(&m.others.accepted, body)
	return x, nil
}

func (m *Model) decode(r *http.Request, d *dialect, body []byte) (*exchange, error) {
	c, err := d.decode(body)
	if err != nil {
		return nil, err
	}
	var earlier stored
	if c.previous != "" {
		var found bool
		earlier, found = m.store.get(c.previous)
		if !found {
			return nil, &problem{status: http.StatusBadRequest, code: "previous_response_not_found", message: fmt.Sprintf(
				"the previous response %q was not stored or has been forgotten; send the whole history as input", c.previous)}
		}
		c.tools = append(c.tools, earlier.tools...)
	}
	fromAgent := isAgent(r.Header, c)
	return &exchange{
		conversation: c, dialect: d, size: len(body), text: c.text(), fromAgent: fromAgent, turn: earlier.turn.after(c.messages, fromAgent),
	}, nil
}

// record builds the journal entry. It clones substrings, which would otherwise keep their longer strings in memory.
func (x *exchange) record(r *http.Request, rep reply) Request {
	const longestModel = 256
	client, _, err := net.SplitHostPort(r.RemoteAddr)
	if err != nil {
		client = r.RemoteAddr
	}
	return Request{
		Arrived: time.Now(), Size: x.size, Text: x.text, Matched: !rep.unmatched, Dialect: x.dialect.name,
		Model: strings.Clone(x.model[:min(len(x.model), longestModel)]), Stream: x.stream,
		Status: rep.status(), Rule: rep.rule, Client: client,
		Message: strings.Clone(x.turn.text), Tools: x.toolNames(), Turn: x.turn.number, Step: len(x.turn.results),
	}
}
