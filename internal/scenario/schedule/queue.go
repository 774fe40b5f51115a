package schedule

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/scenario/execute"
)

// A task is one round of one scenario. order is its position among all tasks, and index is that of its scenario.
type task struct {
	scenario            *execute.Scenario
	order, index, round int
	// cannotRun is set when the task is taken, if no host can run it.
	cannotRun error
}

// A queue shares tasks among hosts. Each host takes the first task that it can run.
type queue struct {
	hosts []*host

	mu      sync.Mutex
	changed sync.Cond
	waiting []task
	running int
}

// newQueue orders the tasks so that every scenario runs once before any runs again. A run that is cut short has
// then tried all scenarios about equally often.
func newQueue(hosts []*host, scenarios []*execute.Scenario, rounds int) *queue {
	q := &queue{hosts: hosts}
	q.changed.L = &q.mu
	for round := range rounds {
		for i, s := range scenarios {
			q.waiting = append(q.waiting, task{scenario: s, order: len(q.waiting), index: i, round: round + 1})
		}
	}
	return q
}

// cannotRun returns nil if some host can run the scenario. Otherwise it returns the most specific reason.
func (q *queue) cannotRun(s *execute.Scenario) error {
	var own, lost error
	for _, h := range q.hosts {
		if h.lost == nil && h.cannotRun[s] == nil {
			return nil
		}
		lost = cmp.Or(lost, h.lost)
		if h.lost == nil {
			own = cmp.Or(own, h.cannotRun[s])
		}
	}
	return cmp.Or(own, lost)
}

// take waits for a task that h can run, or a task that no host can run. It returns false when there will be no
// more tasks.
func (q *queue) take(ctx context.Context, h *host) (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; ctx.Err() == nil && len(q.waiting)+q.running > 0; q.changed.Wait() {
		for i, t := range q.waiting {
			if t.cannotRun = q.cannotRun(t.scenario); t.cannotRun != nil || h.lost == nil && h.cannotRun[t.scenario] == nil {
				copy(q.waiting[1:], q.waiting[:i]) // i is nearly always 0
				q.waiting, q.running = q.waiting[1:], q.running+1
				return t, true
			}
		}
	}
	q.changed.Broadcast()
	return task{}, false
}

// finish ends a task that was taken.
func (q *queue) finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.changed.Broadcast()
}

// markLost takes a host out of the run, and reports whether the host was still in it.
func (q *queue) markLost(h *host, why error) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	first := h.lost == nil
	h.lost = why
	return first
}

// requeue puts a task that was taken back in the queue, ahead of later tasks.
func (q *queue) requeue(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at, _ := slices.BinarySearchFunc(q.waiting, t, func(a, b task) int { return a.order - b.order })
	q.waiting = slices.Insert(q.waiting, at, t)
}
