package reuse

import (
	"sync"
)

// maxRemovals keeps a slow daemon from being left further and further behind.
const maxRemovals = 4

// background runs the removals that no lab waits for. The zero value is ready for use.
type background struct {
	once  sync.Once
	slots chan struct{}
	all   sync.WaitGroup

	mu    sync.Mutex
	first error
}

// do runs work in the background. It blocks while too much is under way.
func (c *background) do(work func() error) {
	c.once.Do(func() { c.slots = make(chan struct{}, maxRemovals) })
	c.slots <- struct{}{}
	c.all.Go(func() {
		err := work()
		<-c.slots
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.first == nil {
			c.first = err
		}
	})
}

// wait returns the first failure, once all are done.
func (c *background) wait() error {
	c.all.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.first
}
