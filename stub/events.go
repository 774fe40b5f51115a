package stub

import (
	"bytes"
	"encoding/json"
)

// events is a stream of server-sent events, written out ahead of sending.
type events struct {
	bytes.Buffer
	encoder *json.Encoder
	// chunkEnds has the offset just past each chunk: each event that brings a
	// piece of text, a call's name or its arguments.
	chunkEnds []int
}

func newEvents() *events {
	e := &events{}
	e.Grow(1 << 10)
	e.encoder = newEncoder(&e.Buffer)
	return e
}

// begin starts an event, which has no type if name is empty.
func (e *events) begin(name string) {
	if name != "" {
		e.WriteString("event: ")
		e.WriteString(name)
		e.WriteByte('\n')
	}
	e.WriteString("data: ")
}

// endChunk says that the last event was a chunk.
func (e *events) endChunk() { e.chunkEnds = append(e.chunkEnds, e.Len()) }

// addEvent appends an event. data must be one of this package's own types, which cannot fail to marshal.
func addEvent[T any](e *events, name string, data *T) {
	e.begin(name)
	if err := e.encoder.Encode(data); err != nil {
		panic(err)
	}
	e.WriteByte('\n')
}
