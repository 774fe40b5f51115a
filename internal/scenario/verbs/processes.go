package scenarios

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

// notAProcessName matches a wildcard or arguments. A program that renames itself,
// as in "tmux: server", is the exception.
var notAProcessName = regexp.MustCompile(`[*?|^]|^[^:]*\s`)

func (a *args) processName() value[string] {
	w, _ := a.take("NAME")
	if a.step.turn == "!" {
		a.checkWord(w, false)
		if name, _ := w.literal(); notAProcessName.MatchString(name) {
			a.warn(w.pos, "give the base name alone, or use: ! M$ pgrep -f PATTERN",
				"%s is compared with the whole name of a program, and is neither a command line nor a pattern", quote(name))
		}
	}
	return parseValue(a, w, "give the base name that it was started by, such as sleep", func(name string) (string, error) {
		if name == "" || strings.Contains(name, "/") {
			return "", notA("program's base name", name)
		}
		return name, nil
	})
}

func parseRunning(a *args) action {
	machine := a.machine()
	name := value[string](func(*play) (string, error) { return "", nil })
	if len(a.words) > 0 {
		name = a.processName()
	}
	return func(ctx context.Context, p *play) (answer, error) {
		wanted, err := name(p)
		if err != nil {
			return answer{}, err
		}
		all, err := p.lab.Machine(machine).Processes(ctx)
		found := slices.DeleteFunc(slices.Clone(all), func(proc machines.Process) bool {
			return wanted == "" && !proc.Caused || wanted != "" && !slices.Contains(proc.Names, wanted)
		})
		a := answer{holds: len(found) > 0, subject: machine, predicate: "be running anything that the scenario caused", saw: "no such process"}
		if wanted != "" {
			a.predicate = "be running " + quote(wanted)
		}
		if a.holds {
			all, a.saw = found, fmt.Sprintf("%d running", len(found))
		}
		a.evidence = func() []events.Text { return p.processList(machine, all) }
		return a, err
	}
}

func parseKill(a *args) action {
	machine, name := a.machine(), a.processName()
	return func(ctx context.Context, p *play) (answer, error) {
		wanted, err := name(p)
		if err != nil {
			return answer{}, err
		}
		m := p.lab.Machine(machine)
		listed, err := m.Kill(ctx, wanted)
		a := answer{holds: len(listed) > 0, subject: machine, predicate: "be running " + quote(wanted), saw: "that it was"}
		if !a.holds && err == nil {
			a.saw = "no such process"
			listed, err = m.Processes(ctx)
		}
		a.evidence = func() []events.Text { return p.processList(machine, listed) }
		return a, err
	}
}

func (p *play) processList(machine string, processes []machines.Process) []events.Text {
	return []events.Text{p.excerpt("processes on "+machine, spool.String(describeProcesses(processes)))}
}

func describeProcesses(processes []machines.Process) string {
	var b strings.Builder
	for _, proc := range processes {
		fmt.Fprintf(&b, "%s (pid %d, user %s)", commandLine(proc), proc.PID, proc.User)
		if proc.Step != "" {
			b.WriteString(", from " + proc.Step)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func commandLine(proc machines.Process) string {
	if len(proc.Args) == 0 {
		return proc.Names[0]
	}
	return shell.Join(asWritten(proc.Args))
}

// sweep ends what the steps left, and reports it.
func (p *play) sweep(ctx context.Context) error {
	// A job that has ended unawaited has no process to be found by.
	var leftovers []events.Leftover
	for _, j := range p.started {
		if !j.awaited && j.hasEnded() {
			status, _ := j.Wait()
			leftovers = append(leftovers, events.Leftover{
				Machine: j.machine, Step: j.label, Command: fmt.Sprintf("the job %s, which was never waited for, and exited with status %d", j.name, status),
			})
		}
	}
	processes, err := p.lab.Sweep(ctx)
	for _, proc := range processes {
		leftovers = append(leftovers, events.Leftover{
			Machine: proc.Machine, User: proc.User, PID: proc.PID, Command: commandLine(proc), Step: proc.Step, ViaSSH: proc.ViaSSH,
		})
	}
	if err == nil || len(leftovers) > 0 {
		p.emit(events.Swept{Leftovers: leftovers})
	}
	if err != nil {
		return fmt.Errorf("sweeping: %w", err)
	}
	return nil
}
