package scenarios

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/report/events"
)

// runAll has each host run up to Parallel tasks at once.
func (r *runner) runAll(ctx context.Context, q *queue) []Result {
	order := &sequencer{emit: r.emit, finished: r.opts.Finished, held: map[int][]events.Event{}, results: map[int]Result{}}
	workers := min(max(r.opts.Parallel, 1), len(q.waiting))
	var wg sync.WaitGroup
	for _, h := range q.hosts {
		for range workers {
			wg.Go(func() { r.work(ctx, q, h, order) })
		}
	}
	wg.Wait()
	return order.close()
}

func (r *runner) work(ctx context.Context, q *queue, h *host, order *sequencer) {
	for {
		t, ok := q.take(ctx, h)
		if !ok {
			return
		}
		// Where another daemon may have to take over, nothing is told until the end.
		var untold []events.Event
		emit := func(e events.Event) { order.take(t.order, e) }
		if len(q.hosts) > 1 {
			emit = func(e events.Event) { untold = append(untold, e) }
		}
		result, lost := r.run(ctx, t, h, emit)
		if lost != nil && q.lose(h, lost) && len(q.hosts) > 1 {
			order.aside(events.Warning{Text: lost.Error() + "\nwhat it had not finished runs on the others"})
		}
		if lost != nil && len(q.hosts) > 1 {
			q.giveBack(t)
		} else {
			order.end(t.order, result, untold)
		}
		q.finish()
	}
}

// A sequencer passes on the events of tasks whole and in order: those of the
// earliest that is unfinished as they happen, and the others' in their turn.
type sequencer struct {
	emit     events.Sink
	finished func(Result)

	mu      sync.Mutex
	turn    int
	held    map[int][]events.Event
	results map[int]Result
}

func (q *sequencer) take(i int, e events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i == q.turn {
		q.emit(e)
	} else {
		q.held[i] = append(q.held[i], e)
	}
}

// aside is for an event of no task, in a run whose tasks tell nothing early.
func (q *sequencer) aside(e events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.emit(e)
}

func (q *sequencer) end(i int, result Result, untold []events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.finished != nil {
		q.finished(result)
	}
	for q.results[i], q.held[i] = result, append(q.held[i], untold...); ; q.turn++ {
		q.flush(q.turn)
		if _, ended := q.results[q.turn]; !ended {
			return
		}
	}
}

func (q *sequencer) flush(i int) {
	for _, e := range q.held[i] {
		q.emit(e)
	}
	delete(q.held, i)
}

// close passes on what waited for a task that an interruption kept from running.
func (q *sequencer) close() (results []Result) {
	for _, i := range slices.Sorted(maps.Keys(q.results)) {
		q.flush(i)
		results = append(results, q.results[i])
	}
	return results
}
