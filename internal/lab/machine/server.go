package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/container"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/topology"
)

// checkServer reports what the setup has found out about the machine's SSH server and its user.
func (m *Machine) checkServer() error {
	plan, found := m.Spec.Plan, m.Identity
	var problems topology.Problems
	for _, c := range found.Complaints {
		line := plan.SSHDConfig[c.Setting]
		problems = append(problems, topology.Problem{
			Pos: cmp.Or(line.Pos, plan.Pos), Message: fmt.Sprintf("sshd on %s does not take %q: %s", plan.Name, line.Text, c.Text),
			Fix: "correct the line or remove it; man sshd_config lists the settings",
		})
	}
	if found.ServerError != "" && len(problems) == 0 {
		problems = append(problems, topology.Problem{
			Pos: cmp.Or(plan.SSHDConfig[0].Pos, plan.Pos), Message: fmt.Sprintf("sshd on %s does not start: %s", plan.Name, found.ServerError),
			Fix: "check the lines of sshd_config",
		})
	}
	if found.ServerError != "" {
		return problems
	}
	for _, p := range problems {
		m.lab.Warn(p)
	}
	if old := found.ImageHome; old != "" && plan.Role == topology.Engine && !plan.ImageSSHD && m.Spec.HasOwnServer() {
		m.lab.Warn(topology.Problem{
			Pos: plan.Pos, Fix: spec.UseImageSSHD, Message: fmt.Sprintf("the home of %s on %s is %s in place of %s, "+
				"so the image's own SSH server does not find that user's .ssh/authorized_keys", found.User, plan.Name, found.Home, old),
		})
	}
	return nil
}

// joinImageServer waits for the image's own SSH server, if the machine has sshd: image. The first time, the agent then adds the lab's user.
func (m *Machine) joinImageServer(ctx context.Context) error {
	if !m.Spec.Plan.ImageSSHD {
		return nil
	}
	server, err := Call(ctx, m, wire.JoinImageServer, false)
	if err != nil && ctx.Err() != nil {
		return &container.WaitError{What: "the SSH server of " + m.Name() + " to answer", Cause: err}
	}
	if answer, answered := errors.AsType[*wire.Error](err); answered {
		log, _ := m.Logs(ctx) // the failure stands without it
		err = m.lab.Leaks.Mask(errors.New(topology.Problem{
			Pos: m.Spec.Plan.Pos, Message: fmt.Sprintf("%s has sshd: image, but %s%s", m.Name(), answer.Message, container.LastLines(log)),
			Fix: "give it a command that runs its SSH server, or remove sshd: image",
		}.String()))
	}
	if s, _ := m.current(); err == nil && s == starting {
		m.Identity, m.ImageServer = server.Identity, server
	}
	return err
}
