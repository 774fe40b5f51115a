package spec

import (
	"cmp"
	"slices"
	"time"

	"github.com/twomachine/twomachine/topology"
)

// The daemon's defaults for a health check.
const (
	defaultInterval = 30 * time.Second
	defaultRetries  = 3
)

// command merges the plan's command with the image's, as the daemon would.
func (r *resolver) command(m *Machine) topology.Command {
	c, image := m.Plan.Command, m.ingredients.Image.Command
	c.User, c.Dir = cmp.Or(c.User, image.User), cmp.Or(c.Dir, image.Dir, "/")
	c.StopSignal = cmp.Or(c.StopSignal, image.StopSignal, "SIGTERM")
	c.Health = r.healthCheck(c.Health, image.Health)
	// The CMD of a plain image is usually a shell or an interpreter, which has nothing to do.
	// So a machine with a role runs it only if something shows that it is meant to.
	wanted := m.Plan.Role == topology.Service || c.PID1 || c.Entrypoint != nil || c.Args != nil || len(image.Entrypoint) > 0 || c.Health != nil
	wanted = wanted || m.Plan.ImageSSHD
	if c.Entrypoint == nil {
		c.Entrypoint = image.Entrypoint
		if c.Args == nil {
			c.Args = image.Args
		}
	}
	c.Args = r.Addresses.Moves.Texts(slices.Concat(c.Entrypoint, c.Args))
	if !wanted {
		c.Args = nil
	}
	c.PID1 = c.PID1 && len(c.Args) > 0
	return c
}

// healthCheck merges two checks, either of which may be nil. It returns nil if there is nothing to run.
func (r *resolver) healthCheck(own, image *topology.HealthCheck) *topology.HealthCheck {
	own, image = cmp.Or(own, &topology.HealthCheck{}), cmp.Or(image, &topology.HealthCheck{})
	h := &topology.HealthCheck{
		Test:     own.Test,
		Interval: cmp.Or(own.Interval, image.Interval, defaultInterval), Timeout: cmp.Or(own.Timeout, image.Timeout, defaultInterval),
		StartPeriod: cmp.Or(own.StartPeriod, image.StartPeriod), Retries: cmp.Or(own.Retries, image.Retries, defaultRetries),
	}
	if len(h.Test) == 0 {
		h.Test = image.Test
	}
	if len(h.Test) < 2 || h.Test[0] == "NONE" {
		return nil
	}
	h.Test = r.Addresses.Moves.Texts(h.Test)
	return h
}

// dependents returns the conditions that other machines wait for m to reach, and whether there are some and all are optional.
func (r *resolver) dependents(m *Machine) (awaited []topology.Condition, optional bool) {
	optional = true
	for _, other := range r.plan.Machines {
		for _, dep := range other.DependsOn {
			if dep.Machine == m.Plan.Name {
				awaited, optional = append(awaited, dep.Condition), optional && dep.Optional
			}
		}
	}
	return awaited, optional && len(awaited) > 0
}
