package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A terminalJob is lane on a pseudo-terminal. The job's stdout has all that was drawn.
type terminalJob struct {
	*job
	keyboard, device *os.File
	settings         unix.Termios // from before lane began
	drained          chan struct{}
}

func (r *rig) onTerminal(args ...string) *terminalJob {
	r.t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(r.t, err)
	r.t.Cleanup(func() { keyboard.Close() })
	must(r.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	must(r.t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(r.t, err)
	r.t.Cleanup(func() { device.Close() })

	s := &terminalJob{
		job: r.lane(append([]string{"chat", "--host", "engine"}, args...)...), keyboard: keyboard, device: device, drained: make(chan struct{}),
	}
	s.settings = s.termios()
	s.cmd.Stdin, s.cmd.Stdout = device, device
	must(r.t, s.cmd.Start())
	go func() {
		defer close(s.drained)
		_, _ = io.Copy(&s.stdout, keyboard) // a terminal ends with an error
	}()
	return s
}

func (s *terminalJob) termios() unix.Termios {
	settings, err := unix.IoctlGetTermios(int(s.device.Fd()), getTermios)
	must(s.t, err)
	return *settings
}

// typeAfter waits until some text has been drawn, and then types.
func (s *terminalJob) typeAfter(drawn, keys string) {
	s.t.Helper()
	s.stdout.await(s.t, drawn)
	_, err := s.keyboard.WriteString(keys)
	must(s.t, err)
}

// leave waits for lane to end, and wants the terminal as it was.
func (s *terminalJob) leave(status int) (drawn string) {
	s.t.Helper()
	s.wait(status)
	if got := s.termios(); got != s.settings {
		s.t.Errorf("the terminal's settings are %+v, want %+v", got, s.settings)
	}
	s.device.Close()
	<-s.drained
	drawn = s.stdout.String()
	wantCount(s.t, drawn, "\x1b[?1049l", strings.Count(drawn, "\x1b[?1049h"))
	return drawn
}

func TestLinesWaitForATurnThatIsCut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.model.Hold()
	s := r.onTerminal("--persistent")
	s.typeAfter("engine: ready", "PROBE-ECHO one\r")
	s.typeAfter("STUB-REPLY:", "PROBE-ECHO two\r\x04")
	s.stdout.await(t, "working, 1 waiting, then leaving")
	r.cut()
	s.stdout.await(t, "lane: the link to engine is back")
	r.model.Release()
	wantText(t, s.leave(0), "STUB-REPLY: PROBE-ECHO one")
	r.wantRequests(2)
	wantText(t, r.model.Requests()[1].Text, "PROBE-ECHO two")
	if got := s.stderr.String(); got != "" {
		t.Errorf("stderr got %q while the screen was up", got)
	}
	r.awaitNoKeeper()
}

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end    func(*rig, *terminalJob)
		status int
		stderr string
	}{
		"ctrl-c":    {func(_ *rig, s *terminalJob) { s.typeAfter("", "\x03") }, 130, "interrupted"},
		"signal":    {func(_ *rig, s *terminalJob) { must(s.t, s.cmd.Process.Signal(unix.SIGTERM)) }, 130, "interrupted"},
		"lost link": {func(r *rig, _ *terminalJob) { r.cut() }, 1, "the link to engine was lost"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.model.Hold()
			s := r.onTerminal()
			s.typeAfter("engine: ready", "PROBE-ECHO\r")
			s.stdout.await(t, "STUB-REPLY:")
			c.end(r, s)
			s.leave(c.status)
			wantText(t, s.stderr.String(), c.stderr)
		})
	}
}

func TestAReplyCannotCommandTheTerminal(t *testing.T) {
	t.Parallel()
	const command, shown = "\x1b]0;title\a", `ENGINE-READ: \x1b]0;title\x07`
	r := newRig(t)
	put(t, r.workspace+"/file", command)

	s := r.onTerminal()
	s.typeAfter("engine: ready", "PROBE-READ file\r")
	s.typeAfter(shown, "\x04")
	wantCount(t, s.leave(0), "\x1b]", 0)

	if got := r.onTerminal("--once", "PROBE-READ file").leave(0); got != shown+"\r\n" {
		t.Errorf("--once drew %q, want the line %q", got, shown)
	}
	r.once("engine", "PROBE-READ file").wantReply("ENGINE-READ: " + command)
}
