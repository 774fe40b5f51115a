//go:build linux

package agent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// caused reports whether a process is there because of a command. Under the
// agent as process 1, an orphan that has removed its tag counts: nothing else
// could have started it. Under another process 1, such an orphan counts as part of that process.
func caused(p proc.Info) bool {
	if p.Tag == proc.Untagged {
		return !p.Entered && os.Getpid() == 1
	}
	if p.Tag == proc.ServerTag {
		return !strings.HasPrefix(p.Names()[0], "sshd") // the server itself is no leftover, just as the built-in one is not
	}
	return p.Tag != proc.MachineTag && p.Tag != proc.HelperTag
}

func listProcesses(context.Context, wire.None) ([]wire.Process, error) {
	return describe(proc.Scan()), nil
}

func killProcesses(ctx context.Context, sel wire.Selection) ([]wire.Process, error) {
	pick := proc.Where(caused)
	if sel.Name != "" {
		// Only the processes that exist now are killed, because a supervisor may be there to start another.
		named := proc.Where(func(p proc.Info) bool { return slices.Contains(p.Names(), sel.Name) })(proc.Scan())
		pick = proc.Where(func(p proc.Info) bool {
			return slices.ContainsFunc(named, func(q proc.Info) bool { return q.PID == p.PID })
		})
	}
	killed, err := proc.Kill(ctx, pick)
	return describe(killed), err
}

func describe(infos []proc.Info) []wire.Process {
	users := account.System.Names()
	processes := make([]wire.Process, len(infos))
	for i, p := range infos {
		id, viaSSH := p.Tag.Cause()
		processes[i] = wire.Process{
			PID: p.PID, User: cmp.Or(users[p.UID], strconv.Itoa(p.UID)), Names: p.Names(), Args: p.Args,
			Caused: caused(p), ExecID: id, ViaSSH: viaSSH,
		}
	}
	return processes
}
