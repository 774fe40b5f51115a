//go:build linux

package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// Pipes are the standard streams of a child that is about to start.
type Pipes struct {
	// Child goes into a Spec, and is closed with CloseChild after the start.
	Child [3]*os.File
	// Agent holds the other ends.
	Agent [3]*os.File
}

// NewPipes makes three pipes that belong to the user, who could not otherwise
// open them again as /dev/stdout and the like.
func NewPipes(user account.User) (*Pipes, error) {
	var p Pipes
	for i := range p.Child {
		r, w, err := os.Pipe()
		if err == nil {
			p.Agent[i], p.Child[i] = r, w
			if i == 0 {
				p.Agent[i], p.Child[i] = w, r
			}
			err = r.Chown(user.UID, user.GID)
		}
		if err != nil {
			p.CloseChild()
			p.CloseAgent()
			return nil, err
		}
	}
	return &p, nil
}

// CloseChild closes the child's ends.
func (p *Pipes) CloseChild() { closeAll(p.Child) }

// CloseAgent closes the agent's ends.
func (p *Pipes) CloseAgent() { closeAll(p.Agent) }

func closeAll(files [3]*os.File) {
	for _, f := range files {
		_ = f.Close() // nil and closed files only return an error
	}
}

// OpenTerminal makes a pseudo-terminal whose device belongs to the user.
func OpenTerminal(user account.User) (master, device *os.File, err error) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("opening /dev/ptmx: %w", err)
	}
	master = os.NewFile(uintptr(fd), "/dev/ptmx")
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)); err == nil {
		name := fmt.Sprintf("/dev/pts/%d", number)
		if err = os.Chown(name, user.UID, -1); err == nil {
			device, err = os.OpenFile(name, os.O_RDWR|unix.O_NOCTTY, 0)
		}
	}
	if modes, modesErr := unix.IoctlGetTermios(fd, unix.TCGETS); modesErr == nil {
		modes.Iflag |= unix.IUTF8 // or backspace would take a character apart
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, modes)
	}
	if err != nil {
		return nil, nil, errors.Join(err, master.Close())
	}
	return master, device, nil
}

// Resize sets a terminal's size.
func Resize(master *os.File, columns, rows int) {
	if raw, err := master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed terminal has no size
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
		})
	}
}

// A Pump copies a child's output to a writer. Unlike io.Copy it can be brought
// up to date without waiting for the end, which a child left in the background
// may put off for ever.
type Pump struct {
	from *os.File
	done chan struct{}
	mu   sync.Mutex
	to   io.Writer
}

// buffers spares a short command the cost of new memory.
var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// NewPump starts copying. It closes from at the end of the output.
func NewPump(from *os.File, to io.Writer) *Pump {
	p := &Pump{from: from, to: to, done: make(chan struct{})}
	go func() {
		defer from.Close()
		p.run()
	}()
	return p
}

// NewTerminalPump starts copying, and leaves it to the caller to close master. A terminal's output ends as soon as no process
// has the device open, and closing master then would send SIGHUP to a command that is still running.
func NewTerminalPump(master *os.File, to io.Writer) *Pump {
	p := &Pump{from: master, to: to, done: make(chan struct{})}
	go p.run()
	return p
}

// Done returns a channel that is closed at the end of the output.
func (p *Pump) Done() <-chan struct{} { return p.done }

func (p *Pump) run() {
	defer close(p.done)
	raw, err := p.from.SyscallConn()
	for more := true; more && err == nil; {
		err = raw.Read(func(fd uintptr) bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			n, err := p.move(fd)
			more = n > 0
			return !errors.Is(err, unix.EAGAIN)
		})
	}
}

func (p *Pump) move(fd uintptr) (int, error) {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	n, err := unix.Read(int(fd), buf[:])
	if n > 0 {
		if _, err := p.to.Write(buf[:n]); err != nil {
			p.to = io.Discard
		}
	}
	return n, err
}

// Flush returns once all that was written before the call has been passed on.
func (p *Pump) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	raw, err := p.from.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // fails only once everything has been copied
		capacity, err := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0)
		if err != nil {
			capacity = 1 << 20 // more than a terminal holds
		}
		for n := 1; n > 0 && capacity > 0; capacity -= n {
			n, _ = p.move(fd)
		}
	})
}

// Detach flushes, and drops later output so that its writer does not block or
// die of SIGPIPE.
func (p *Pump) Detach() {
	p.Flush()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.to = io.Discard
}
