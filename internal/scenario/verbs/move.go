package verbs

import (
	"context"

	"github.com/twomachine/twomachine/internal/lab/network"
)

func parseMove(a *args) action {
	name, at, ok := a.Literal("machine")
	t := a.Scope.Topology
	if ok && a.CheckMachine(at, name) && t != nil {
		a.refuse(at, network.CheckMove(t, name))
	}
	return do(func(ctx context.Context, r *run) error {
		if err := r.Lab.Machine(name).Move(ctx); err != nil {
			return err
		}
		r.faults.record(r.Step, name)
		// Machines that share its network namespace have moved too.
		for _, m := range t.Machines {
			if addr := r.Lab.Machine(m.Name).Addr(); addr.IsValid() {
				r.Vars.Values[m.VarPrefix()+"_addr"] = addr.String()
			}
		}
		return nil
	})
}
