package stub

import (
	"net/http"
	"strconv"
)

// A delivery is an answer's bytes, and how they are to be sent.
type delivery struct {
	status   int
	failure  *problem
	streamed bool
	body     []byte
	// The bytes before first are sent before any wait. The bytes from end on are never sent, because the connection is cut there.
	first, end int
}

func newDelivery(d *dialect, a *answer, stream bool) delivery {
	out := delivery{status: a.status(), failure: a.failure}
	switch {
	case a.failure != nil:
		out.body = append(d.failure(a.failure), '\n')
	case stream:
		return streamedDelivery(d, a)
	default:
		out.body = append(d.whole(a), '\n')
	}
	out.end = len(out.body)
	if a.brokenJSON || a.cutAfter > 0 {
		out.end /= 2
	}
	if a.brokenJSON {
		out.body = out.body[:out.end]
	}
	return out
}

func streamedDelivery(d *dialect, a *answer) delivery {
	e := newEvents()
	d.stream(e, a)
	first := e.chunkEnds[0]
	if a.brokenJSON {
		e.Truncate(first)
		e.begin(d.chunkEvent)
		e.WriteString(`{"broken": "on purpose` + "\n\n")
	}
	out := delivery{status: http.StatusOK, streamed: true, body: e.Bytes(), first: first, end: e.Len()}
	if a.cutAfter > 0 {
		out.end = e.chunkEnds[min(a.cutAfter, len(e.chunkEnds))-1]
	}
	return out
}

// send writes the answer, and waits at the gate if stopped is not nil. It ignores write errors: a client that has gone
// needs no answer, and a writer that cannot flush still gets the whole body.
func (d delivery) send(w http.ResponseWriter, r *http.Request, g *gate, stopped *waiter) {
	if stopped != nil && !d.streamed && !g.wait(stopped) {
		return
	}
	d.writeHeader(w)
	sent := 0
	if stopped != nil && d.streamed {
		_, _ = w.Write(d.body[:d.first])
		_ = http.NewResponseController(w).Flush()
		sent = d.first
		if !g.wait(stopped) {
			return
		}
	}
	_, _ = w.Write(d.body[sent:d.end])
	// Only an http.Server has a connection to cut, and recovers from this panic.
	if d.end < len(d.body) && r.Context().Value(http.ServerContextKey) != nil {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func (d delivery) writeHeader(w http.ResponseWriter) {
	h := w.Header()
	if d.streamed {
		h.Set("Content-Type", "text/event-stream")
		h.Set("Cache-Control", "no-cache")
	} else {
		h.Set("Content-Type", "application/json")
		h.Set("Content-Length", strconv.Itoa(len(d.body)))
	}
	if d.failure != nil {
		d.failure.setHeaders(h)
	}
	w.WriteHeader(d.status)
}
