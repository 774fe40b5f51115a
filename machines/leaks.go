package machines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/topology"
)

// A Leak is a credential or a secret that showed where it must not. It does not
// hold the value.
type Leak struct {
	// Name is that of the variable. Owner is the machine whose credential it is,
	// and is empty for a secret.
	Name, Owner string
	Machine     string
	// Where is a command's stream, a file or the machine's log, in words.
	Where string
	// Form is how it was written, such as "in base64".
	Form string
}

func (l Leak) String() string {
	what := "the secret " + l.Name
	if l.Owner != "" {
		what = fmt.Sprintf("the credential %s of %s", l.Name, l.Owner)
	}
	return fmt.Sprintf("%s shows %s on %s, in %s", what, l.Form, l.Machine, l.Where)
}

// A guard is what a lab knows of leaks. To a finder, a credential is called
// OWNER/NAME, since several machines may have one of a name.
type guard struct {
	mu      sync.Mutex
	secrets []leak.Secret
	finders map[*Machine]*leak.Finder
	streams map[*guardedStream]bool
	found   []Leak
}

// A guardedStream is output that is still being written.
type guardedStream struct {
	leak.Watcher
	machine *Machine
	where   string
}

// mostLeaks keeps a step that is tried over and over from filling the memory.
const mostLeaks = 100

func (g *guard) note(m *Machine, where, name string, form leak.Form) {
	l := Leak{Name: name, Machine: m.plan.Name, Where: where, Form: string(form)}
	if owner, name, isCredential := strings.Cut(name, "/"); isCredential {
		l.Name, l.Owner = name, owner
	}
	if len(g.found) < mostLeaks && !slices.Contains(g.found, l) {
		g.found = append(g.found, l)
	}
}

func (g *guard) collect(s *guardedStream) {
	for _, f := range s.Found() {
		g.note(s.machine, s.where, f.Name, f.Form)
	}
}

// foreignCredentials lists those of other machines that this one lacks. With a
// real provider, several have the same.
func (m *Machine) foreignCredentials() (foreign []leak.Secret) {
	for _, other := range m.lab.machines {
		for _, c := range other.credentials {
			if !slices.ContainsFunc(m.credentials, func(own Credential) bool { return own.Value == c.Value }) {
				foreign = append(foreign, leak.Secret{Name: other.plan.Name + "/" + c.Name, Value: c.Value})
			}
		}
	}
	return foreign
}

// barred lists what the machine's output must not hold. The guard is locked.
func (m *Machine) barred() []leak.Secret {
	return append(m.foreignCredentials(), m.lab.guard.secrets...)
}

// finder is made when it is first needed. The guard is locked.
func (m *Machine) finder() *leak.Finder {
	g := &m.lab.guard
	if _, made := g.finders[m]; !made {
		g.finders[m] = leak.New(m.barred()...)
	}
	return g.finders[m]
}

// guardStream has what is written to the result searched, until it is closed.
func (m *Machine) guardStream(where string) *guardedStream {
	g, s := &m.lab.guard, &guardedStream{machine: m, where: where}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.Watch(m.finder())
	g.streams[s] = true
	return s
}

func (s *guardedStream) close() {
	g := &s.machine.lab.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	g.collect(s)
	delete(g.streams, s)
}

func onWire(secrets []leak.Secret) []wire.Secret {
	converted := make([]wire.Secret, len(secrets))
	for i, s := range secrets {
		converted[i] = wire.Secret(s)
	}
	return converted
}

func (m *Machine) barredOnWire() []wire.Secret {
	m.lab.guard.mu.Lock()
	defer m.lab.guard.mu.Unlock()
	return onWire(m.barred())
}

// guardLog tells the agent what to look for. One that cannot be reached is told
// when it thaws or boots.
func (m *Machine) guardLog(ctx context.Context) error {
	u := m.uptime.Load()
	if u.frozen.Load() || u.life.Err() != nil {
		return nil
	}
	_, err := wire.GuardLog.Call(ctx, u.conn, m.barredOnWire())
	return m.unlessLeft(m.explain(ctx, u, err))
}

// Secret makes it a [Leak] for value to show in any later output: that of
// commands, those that are running too, and the machines' logs.
func (l *Lab) Secret(ctx context.Context, name, value string) error {
	if value == "" || strings.Contains(name, "/") {
		return fmt.Errorf("the secret %s is empty, or its name has a slash", name)
	}
	g := &l.guard
	g.mu.Lock()
	g.secrets = append(g.secrets, leak.Secret{Name: name, Value: value})
	clear(g.finders)
	for s := range g.streams {
		s.Watch(s.machine.finder())
	}
	g.mu.Unlock()
	return l.all(func(_ int, m *Machine) error { return m.guardLog(ctx) })
}

// Leaks lists those in the output of commands so far, and those that
// [Lab.FindLeaks] has found. It has the first hundred.
func (l *Lab) Leaks() []Leak {
	g := &l.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	for s := range g.streams {
		g.collect(s)
	}
	return slices.Clone(g.found)
}

// FindLeaks is [Lab.Leaks] after a search of the logs, and of the files that
// have been written on each machine for other machines' credentials. A frozen
// machine is thawed first.
func (l *Lab) FindLeaks(ctx context.Context) ([]Leak, error) {
	if err := l.thawAll(ctx); err != nil {
		return l.Leaks(), err
	}
	err := l.all(func(_ int, m *Machine) error { return m.findLeaks(ctx) })
	return l.Leaks(), err
}

const inLog = "its log"

var fileParts = map[wire.FilePart]string{wire.InContent: "the file ", wire.InName: "the name of ", wire.InTarget: "the target of the link "}

func (m *Machine) findLeaks(ctx context.Context) error {
	req := wire.LeakSearch{Age: time.Since(m.lab.born), Skip: m.notItsToWrite()}
	// The scripted model writes no file, but a command there may.
	if m.plan.Role != topology.Model || !m.isPristine() || len(m.command.Args) > 0 {
		req.Secrets = onWire(m.foreignCredentials())
	}
	u := m.uptime.Load()
	if m.command.PID1 && u.life.Err() != nil {
		if len(req.Secrets) > 0 && u.crashed.Load() {
			m.lab.warn(topology.Problem{Pos: m.plan.Pos, Message: m.plan.Name + " is down, so its files were not searched for credentials", Fix: "boot it before the end"})
		}
		return nil
	}
	found, err := wire.FindLeaks.Call(ctx, u.conn, req)
	mask := m.lab.credentialFinder().Mask
	m.lab.guard.mu.Lock()
	for _, l := range found {
		where := inLog
		if l.Path != "" {
			where = fileParts[l.Part] + mask(l.Path)
		}
		if l.Name == "" {
			m.lab.warn(topology.Problem{Message: fmt.Sprintf("on %s, %s has more than %d GiB, so only its ends were searched for credentials", m.plan.Name, where, wire.MaxSearched>>30)})
		} else {
			m.lab.guard.note(m, where, l.Name, leak.Form(l.Form))
		}
	}
	m.lab.guard.mu.Unlock()
	return m.explain(ctx, u, err)
}

// notItsToWrite lists the paths whose files this machine cannot have written,
// or has in common with others by design.
func (m *Machine) notItsToWrite() []string {
	skip := []string{"/proc", "/sys"}
	for _, mount := range m.mounts() {
		if mount.ReadOnly || mount.Kind == topology.BindMount && slices.Contains([]string{"/", "/proc", "/sys", "/var/lib/docker"}, mount.Source) {
			skip = append(skip, strings.TrimSuffix(mount.Target, "/"))
		}
	}
	if m.lab.plan.Layout == topology.Same && m.plan.Role.HasLogin() {
		skip = append(skip, m.plan.RealPath(m.Home()), m.plan.RealPath(m.Workspace()))
	}
	return skip
}

func (l *Lab) credentialFinder() *leak.Finder {
	var all []leak.Secret
	for _, m := range l.machines {
		for _, c := range m.credentials {
			all = append(all, leak.Secret(c))
		}
	}
	return leak.New(all...)
}

// A maskedError has the text of another, less any credential.
type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

// masked is for an error that may quote what a machine printed.
func (l *Lab) masked(err error) error {
	if err == nil {
		return nil
	}
	if text := l.credentialFinder().Mask(err.Error()); text != err.Error() {
		return &maskedError{text, err}
	}
	return err
}
