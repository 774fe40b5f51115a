package scenarios

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// A task is one round of one scenario. order is its place among all.
type task struct {
	scenario            *Scenario
	order, index, round int
	// obstacle is set as it is taken, if it can run nowhere.
	obstacle error
}

// A queue shares tasks among hosts. Each takes the first that it can run.
type queue struct {
	hosts []*host

	mu      sync.Mutex
	changed sync.Cond
	waiting []task
	running int
}

// newQueue has every scenario run once before any runs again, so that a run
// which is cut short has tried them all alike.
func newQueue(hosts []*host, scenarios []*Scenario, rounds int) *queue {
	q := &queue{hosts: hosts}
	q.changed.L = &q.mu
	for round := range rounds {
		for i, s := range scenarios {
			q.waiting = append(q.waiting, task{scenario: s, order: len(q.waiting), index: i, round: round + 1})
		}
	}
	return q
}

// obstacle is nil if some host can run the scenario. Otherwise it is the most
// telling reason why not.
func (q *queue) obstacle(s *Scenario) error {
	var own, lost error
	for _, h := range q.hosts {
		if h.lost == nil && h.obstacles[s] == nil {
			return nil
		} else if lost = cmp.Or(lost, h.lost); h.lost == nil {
			own = cmp.Or(own, h.obstacles[s])
		}
	}
	return cmp.Or(own, lost)
}

// take waits for a task that h can run or, with an obstacle, one that no host
// can. It reports false when there will be no more.
func (q *queue) take(ctx context.Context, h *host) (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; ctx.Err() == nil && len(q.waiting)+q.running > 0; q.changed.Wait() {
		for i, t := range q.waiting {
			if t.obstacle = q.obstacle(t.scenario); t.obstacle != nil || h.lost == nil && h.obstacles[t.scenario] == nil {
				copy(q.waiting[1:], q.waiting[:i]) // which is nearly always nothing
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

// lose takes a host out of the run, and reports whether that is news.
func (q *queue) lose(h *host, why error) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	news := h.lost == nil
	h.lost = why
	return news
}

// giveBack has a task that was taken run again, ahead of later ones.
func (q *queue) giveBack(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at, _ := slices.BinarySearchFunc(q.waiting, t, func(a, b task) int { return a.order - b.order })
	q.waiting = slices.Insert(q.waiting, at, t)
}
