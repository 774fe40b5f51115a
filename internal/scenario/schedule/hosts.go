package scenarios

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

var errNotRemoved = errors.New("not all that the run made could be removed")

// A host is one of the daemons that share a run.
type host struct {
	// daemon is nil if it could not be reached.
	daemon *machines.Daemon
	// obstacles holds what keeps each scenario from running there.
	obstacles map[*Scenario]error
	// lost is why nothing can run there. The queue's lock guards it.
	lost error
}

// prepareHosts connects to each daemon and builds there. The error is for bad
// input. closeAll is never nil, and fails if a daemon that is not lost keeps something.
func (r *runner) prepareHosts(ctx context.Context, scenarios []*Scenario) (hosts []*host, closeAll func() error, err error) {
	scenarios = slices.DeleteFunc(slices.Clone(scenarios), func(s *Scenario) bool { return r.skipAtOnce(s) != "" })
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
		for _, obstacle := range h.obstacles {
			found, _ := errors.AsType[topology.Problems](obstacle)
			problems = append(problems, found...)
		}
		if h.lost != nil && len(hosts) > 1 && ctx.Err() == nil {
			r.emit(events.Warning{Text: h.lost.Error()})
		}
	}
	return hosts, closeAll, problems.Err()
}

func (r *runner) prepareHost(ctx context.Context, url string, scenarios []*Scenario) *host {
	var topologies []*topology.Topology
	for _, s := range scenarios {
		topologies = append(topologies, s.Topology)
	}
	h := &host{daemon: r.opts.Daemon, obstacles: map[*Scenario]error{}}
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
		// Bad input is still worth knowing of, and comes first.
		for i, err := range machines.Check(ctx, opts, topologies...) {
			h.obstacles[scenarios[i]] = err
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
		h.obstacles[scenarios[i]] = err
	}
	return h
}
