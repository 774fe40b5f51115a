// Package parallel runs one piece of work for each of several items at once.
package parallel

import (
	"cmp"
	"errors"
	"sync"

	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// Each calls work for every item, waits for all the calls, and returns their [Worst] error.
func Each[T any](items []T, work func(int, T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = work(i, item) })
	}
	wg.Wait()
	return Worst(errs...)
}

// Worst returns all the bad input among errs, or else the first failure, or
// else the first reason why a lab could not run here.
func Worst(errs ...error) error {
	var problems topology.Problems
	var failure, missing error
	for _, err := range errs {
		switch found, bad := errors.AsType[topology.Problems](err); {
		case bad:
			problems = append(problems, found...)
		case errors.Is(err, unavailable.Err):
			missing = cmp.Or(missing, err)
		case failure == nil:
			failure = err
		}
	}
	if len(problems) > 0 {
		return problems.Err()
	}
	return cmp.Or(failure, missing)
}
