package machine

import (
	"context"
	"io"
	"sync"
)

// output passes a job's two streams on, one write at a time.
type output struct {
	mu       sync.Mutex
	fail     context.CancelCauseFunc
	err      error
	finished bool
}

// buffers spares a short command the cost of new memory.
var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copy reads to the end even after a failure, as an unread stream stalls the other.
func (o *output) copy(to io.Writer, from io.Reader) {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	for {
		n, err := from.Read(buf[:])
		o.mu.Lock()
		if n > 0 && to != nil && o.err == nil && !o.finished {
			_, o.err = to.Write(buf[:n])
			if o.err != nil {
				o.fail(o.err)
			}
		}
		o.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// finish stops all writing, and returns a writer's failure.
func (o *output) finish() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = true
	return o.err
}
