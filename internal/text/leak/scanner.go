package leak

import (
	"slices"
	"sync"
)

// batch is how much is gathered before it is searched.
const batch = 64 << 10

// A Scanner searches for secrets in the data written to it, even across writes. The zero value searches for nothing. It
// is safe for concurrent use.
type Scanner struct {
	mu     sync.Mutex
	finder *Finder
	// data begins with bytes that have been searched, as a value may begin there.
	data, scratch []byte
	searched      int
	found         []Finding
}

// SetFinder sets the Finder that searches the data written from now on.
func (w *Scanner) SetFinder(f *Finder) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.search()
	w.finder = f
}

// Write never fails.
func (w *Scanner) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finder != nil {
		w.data = append(w.data, p...)
		if len(w.data)-w.searched >= batch {
			w.search()
		}
	}
	return len(p), nil
}

// Found lists the secrets found so far, each once.
func (w *Scanner) Found() []Finding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.search()
	return slices.Clone(w.found)
}

func (w *Scanner) search() {
	if len(w.data) == w.searched || w.finder == nil {
		return
	}
	for _, m := range w.finder.find(w.data, &w.scratch) {
		if m.end > w.searched && !slices.ContainsFunc(w.found, func(f Finding) bool { return f.Name == m.Name }) {
			w.found = append(w.found, m.Finding)
		}
	}
	w.searched = copy(w.data, w.data[max(0, len(w.data)-w.finder.reach):])
	w.data = w.data[:w.searched]
}
