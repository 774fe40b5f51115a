package machines

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/agent/wire/modelcall"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/stub"
	"github.com/twomachine/twomachine/topology"
)

// lacking matches the daemon's words for hardware or a runtime that it lacks.
var lacking = regexp.MustCompile(`(?i)unknown (or invalid )?runtime|gathering device information|select device driver|exec format error|range of CPUs|CPUs are not available`)

// refusing matches its words for a setting that is wrong, where no file can tell.
var refusing = regexp.MustCompile(`(?i)/proc/sys/|sysctl|rlimit|capabilit|security-opt|seccomp|mounting|invalid (mount|address|argument|signal)|configured subnet|memory limit`)

// create makes the container, unless it was made ahead, and has its agent turn
// it into a machine.
func (m *Machine) create(ctx context.Context) (err error) {
	if m.uptime.Load().conn == nil {
		if err := m.startContainer(ctx); err != nil {
			return m.unlessLate(ctx, err)
		}
	}
	if m.identity, err = m.setUp(ctx, false); err != nil {
		return err
	}
	if missing := m.identity.Missing; len(missing) > 0 {
		return unavailable.At(topology.Problem{
			Pos: m.plan.Pos, Fix: "give the machine an image that has it or, on a Linux host of the daemon's architecture, install it",
			Message: fmt.Sprintf("the image of %s lacks %s, and this host has none to lend", m.plan.Name, strings.Join(missing, ", ")),
		})
	}
	return m.unlessLate(ctx, m.learnAddresses(ctx))
}

// unlessLate returns err, unless the daemon was still at work when time ran out.
func (m *Machine) unlessLate(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, context.DeadlineExceeded) {
		return &waitError{"the daemon at " + m.lab.client.Endpoint.Host + " to start " + m.plan.Name, cause}
	}
	return err
}

// startContainer returns once an agent answers, which has been told nothing.
func (m *Machine) startContainer(ctx context.Context) error {
	if m.isHeld() {
		if err := m.keeper.start(ctx, m); err != nil {
			return err
		}
	}
	m.applyToReside()
	if err := m.createContainer(ctx); err != nil {
		return m.didNotStart(err)
	}
	return m.powerOn(ctx, m.uptime.Load())
}

func (m *Machine) didNotStart(err error) error {
	if lacking.MatchString(err.Error()) {
		return unavailable.At(topology.Problem{
			Pos: m.plan.Pos, Message: fmt.Sprintf("%s did not start: %v", m.plan.Name, err), Fix: "run it on a daemon that has what it asks for",
		})
	}
	if refusing.MatchString(err.Error()) {
		return topology.Problems{{Pos: m.plan.Pos, Message: fmt.Sprintf("%s did not start: %v", m.plan.Name, err), Fix: "correct the setting that the daemon names"}}
	}
	return fmt.Errorf("%s did not start: %w", m.plan.Name, err)
}

// blame words what the agent could not do with the machine's settings. Only the
// image could tell, so it is a lab's failure and not bad input.
func (m *Machine) blame(err error, what, fix string) error {
	if answer, answered := errors.AsType[*wire.Error](err); answered {
		return errors.New(topology.Problem{Pos: m.plan.Pos, Message: what + ": " + answer.Message, Fix: fix}.String())
	}
	return err
}

// powerOn starts the container, and makes u the machine's uptime.
func (m *Machine) powerOn(ctx context.Context, u *uptime) error {
	stream, exit, err := m.runContainer(ctx)
	if err != nil {
		return m.didNotStart(err)
	}
	err = m.connect(ctx, u, stream, exit)
	if m.uptime.Store(u); err != nil {
		u.die(err)
	}
	return err
}

// setUp tells the agent what machine it is. again says that the disk knows already.
func (m *Machine) setUp(ctx context.Context, again bool) (identity wire.Identity, err error) {
	if r := m.resident; r != nil && r.identity != nil {
		identity, err = *r.identity, m.guardLog(ctx)
	} else {
		req := m.setupRequest()
		req.Again = again
		identity, err = call(ctx, m, wire.Setup, req)
	}
	if err == nil && m.plan.Role == topology.Model {
		_, err = call(ctx, m, modelcall.Start, stub.Options{Keys: m.lab.modelKeys(), Script: m.supplies.script})
	}
	return identity, m.blame(err, "cannot set up "+m.plan.Name, "check its user, working_dir and mounts against its image")
}

// runContainer returns the agent's stream, and what will tell of the
// container's end. The stream is nil if process 1 ended before an agent could
// join it.
func (m *Machine) runContainer(ctx context.Context) (io.ReadWriteCloser, <-chan int, error) {
	client := m.lab.client
	log, errLog, closeLog := m.logWriters()
	stream, err := client.Attach(ctx, m.container, !m.command.PID1, errLog)
	if err != nil {
		return nil, nil, err
	}
	m.closeAtEnd(stream)
	exit, err := m.watchExit(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !m.command.PID1 {
		return stream, exit, client.StartContainer(ctx, m.container)
	}
	logged := make(chan int, 1)
	go func() {
		defer close(logged)
		_, _ = io.Copy(log, stream)
		closeLog()
		if status, known := <-exit; known {
			logged <- status
		}
	}()
	if err := errors.Join(m.placeFiles(ctx), client.StartContainer(ctx, m.container)); err != nil {
		return nil, nil, err
	}
	beside, err := client.Exec(ctx, m.container, []string{wire.AgentPath}, m.log)
	if err != nil {
		brief, cancel := context.WithTimeout(ctx, obituaryLimit)
		defer cancel()
		if !client.AwaitEnd(brief, m.container) {
			return nil, nil, cmp.Or(context.Cause(ctx), err)
		}
		return nil, logged, nil
	}
	m.closeAtEnd(beside)
	return beside, logged, nil
}

// watchExit lasts as long as the container, though ctx bounds its beginning.
func (m *Machine) watchExit(ctx context.Context) (<-chan int, error) {
	life, end := context.WithCancelCause(m.containerLife())
	defer context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })()
	return m.lab.client.WatchExit(life, m.container)
}

// logWriters take the container's two streams. Only where the command is
// process 1 are they its output, which the agent otherwise keeps and searches.
func (m *Machine) logWriters() (stdout, stderr io.Writer, done func()) {
	if !m.command.PID1 {
		return m.log, m.log, func() {}
	}
	out, errOut := m.guardStream(inLog), m.guardStream(inLog)
	return io.MultiWriter(m.log, out), io.MultiWriter(m.log, errOut), func() {
		out.close()
		errOut.close()
	}
}

// containerLife ends when the container is to go.
func (m *Machine) containerLife() context.Context {
	if m.resident != nil {
		return m.resident.life
	}
	return m.lab.life
}

func (m *Machine) closeAtEnd(stream io.Closer) {
	context.AfterFunc(m.containerLife(), func() { _ = stream.Close() })
}

func (m *Machine) createContainer(ctx context.Context) error {
	if m.fillsSharedVolume() {
		m.lab.creating.Lock()
		defer m.lab.creating.Unlock()
	}
	return m.lab.client.CreateContainer(ctx, m.containerSpec())
}

// placeFiles writes secrets and configs for a command that starts before the agent.
func (m *Machine) placeFiles(ctx context.Context) error {
	if len(m.files) == 0 {
		return nil
	}
	archive := docker.Archive(func(tw *tar.Writer) error {
		for _, f := range m.files {
			h := &tar.Header{Name: strings.TrimPrefix(f.Path, "/"), Mode: int64(f.Mode), Uid: f.UID, Gid: f.GID, Size: int64(len(f.Data))}
			if err := tw.WriteHeader(h); err != nil {
				return err
			}
			if _, err := tw.Write(f.Data); err != nil {
				return err
			}
		}
		return nil
	})
	defer archive.Close()
	return m.lab.client.Unpack(ctx, m.container, "/", archive)
}

// learnAddresses asks the daemon for those that it chose, if there are any.
func (m *Machine) learnAddresses(ctx context.Context) error {
	if len(m.attachments) > 0 {
		m.addr = m.attachments[0].IPv4
	}
	if len(m.attachments) == 0 || len(m.plan.Ports) == 0 && m.addr.IsValid() {
		return nil
	}
	found, err := m.lab.client.Addresses(ctx, m.networkContainer())
	if err != nil {
		return fmt.Errorf("%s: %w", m.plan.Name, err)
	}
	m.ports, m.addr = found.Published, found.ByNetwork[m.attachments[0].Network]
	return nil
}
