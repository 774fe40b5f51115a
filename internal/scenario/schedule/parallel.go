package schedule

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
		// If another daemon may have to run the task again, its events are buffered until it ends.
		var buffered []events.Event
		emit := func(e events.Event) { order.take(t.order, e) }
		if len(q.hosts) > 1 {
			emit = func(e events.Event) { buffered = append(buffered, e) }
		}
		result := r.run(ctx, t, h, emit)
		lost := result.DaemonLost
		if lost != nil && q.markLost(h, lost) && len(q.hosts) > 1 {
			order.emitNow(events.Warning{Text: lost.Error() + "\nwhat it had not finished runs on the others"})
		}
		if lost != nil && len(q.hosts) > 1 {
			q.requeue(t)
		} else {
			order.end(t.order, result, buffered)
		}
		q.finish()
	}
}

// A sequencer sends the events of parallel tasks in the order of the tasks. Events of the earliest unfinished
// task are sent at once, and the others are held until that task ends.
type sequencer struct {
	emit     events.Sink
	finished func(Result)

	mu      sync.Mutex
	current int
	held    map[int][]events.Event
	results map[int]Result
}

func (q *sequencer) take(i int, e events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i == q.current {
		q.emit(e)
	} else {
		q.held[i] = append(q.held[i], e)
	}
}

// emitNow sends an event that belongs to no task. It is only for runs in which tasks buffer their events.
func (q *sequencer) emitNow(e events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.emit(e)
}

func (q *sequencer) end(i int, result Result, buffered []events.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.finished != nil {
		q.finished(result)
	}
	q.results[i], q.held[i] = result, append(q.held[i], buffered...)
	for ; ; q.current++ {
		q.flush(q.current)
		if _, ended := q.results[q.current]; !ended {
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

// close sends the events that were held behind a task that an interruption kept from running.
func (q *sequencer) close() (results []Result) {
	for _, i := range slices.Sorted(maps.Keys(q.results)) {
		q.flush(i)
		results = append(results, q.results[i])
	}
	return results
}
