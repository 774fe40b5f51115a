package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/scenario/execute"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

var errNotRemoved = errors.New("not all that the run made could be removed")

// A host is one of the daemons that share a run.
type host struct {
	// daemon is nil if it could not be reached.
	daemon *machines.Daemon
	// cannotRun holds the reason why a scenario cannot run on this host.
	cannotRun map[*execute.Scenario]error
	// lost is the reason why nothing can run on this host. The queue's lock guards it.
	lost error
}

// prepareHosts connects to each daemon, and builds programs and images there. The error is for bad input.
// closeAll is never nil; it fails if a daemon that still answers cannot remove something.
func (r *runner) prepareHosts(ctx context.Context, scenarios []*execute.Scenario) (hosts []*host, closeAll func() error, err error) {
	scenarios = slices.DeleteFunc(slices.Clone(scenarios), func(s *execute.Scenario) bool { return r.skipReason(s) != "" })
	urls := r.opts.DockerHosts
	if len(urls) == 0 || r.opts.Daemon != nil || r.opts.Debug != nil {
		urls = append(slices.Clone(urls), "")[:1]
	}
	hosts = make([]*host, len(urls))
	each := func(work func(i int)) {
		var wg sync.WaitGroup
		for i := range hosts {
			wg.Go(func() { work(i) })
		}
		wg.Wait()
	}
	each(func(i int) { hosts[i] = r.prepareHost(ctx, urls[i], scenarios) })
	closeAll = func() error {
		errs := make([]error, len(hosts))
		each(func(i int) {
			if h := hosts[i]; h.daemon != nil && h.daemon != r.opts.Daemon {
				if err := h.daemon.Close(); err != nil && h.lost == nil {
					r.emit(events.Warning{Text: err.Error() + "\nit is tried again when this process ends, and by twomachine prune"})
					if h.daemon.Ping(context.WithoutCancel(ctx)) == nil {
						errs[i] = errNotRemoved
					}
				}
			}
		})
		return cmp.Or(errs...)
	}
	var problems topology.Problems
	for _, h := range hosts {
		for _, err := range h.cannotRun {
			found, _ := errors.AsType[topology.Problems](err)
			problems = append(problems, found...)
		}
		if h.lost != nil && len(hosts) > 1 && ctx.Err() == nil {
			r.emit(events.Warning{Text: h.lost.Error()})
		}
	}
	return hosts, closeAll, problems.Err()
}

func (r *runner) prepareHost(ctx context.Context, url string, scenarios []*execute.Scenario) *host {
	var topologies []*topology.Topology
	for _, s := range scenarios {
		topologies = append(topologies, s.Topology)
	}
	h := &host{daemon: r.opts.Daemon, cannotRun: map[*execute.Scenario]error{}}
	opts := machines.Options{DockerHost: url, Reuse: len(scenarios)*r.rounds > 1 && !r.opts.Fresh}
	opts.Progress = func(line string) {
		if len(r.opts.DockerHosts) > 1 {
			line = url + ": " + line
		}
		r.emit(events.Progress{Text: line})
	}
	if h.daemon == nil {
		h.daemon, h.lost = machines.Connect(ctx, opts)
	}
	if h.lost != nil {
		// Bad input is reported even without a daemon, and takes precedence.
		for i, err := range machines.Check(ctx, opts, topologies...) {
			h.cannotRun[scenarios[i]] = err
		}
		return h
	}
	errs := h.daemon.Prepare(ctx, topologies...)
	if errors.Join(errs...) != nil {
		// A build that the daemon's death cut short is not a bad Dockerfile.
		if h.lost = h.daemon.Ping(ctx); h.lost != nil {
			return h
		}
	}
	for i, err := range errs {
		h.cannotRun[scenarios[i]] = err
	}
	return h
}
