//go:build linux

package sshd

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
)

// endOfWrite names the request by which one side of an OpenSSH session says that it takes no more data.
const endOfWrite = "eow@openssh.com"

// relayPipes returns once the command has exited and both outputs have ended. A background child can keep the outputs open.
func (s *session) relayPipes() {
	stdin := s.pipes.Agent[0]
	go func() {
		defer stdin.Close()
		s.relayInput(stdin)
	}()
	var outputs sync.WaitGroup
	outputs.Go(func() { _, _ = io.Copy(s.ch, s.pipes.Agent[1]) })
	outputs.Go(func() { _, _ = io.Copy(s.ch.Stderr(), s.pipes.Agent[2]) })
	outputEnded := make(chan struct{})
	go func() {
		outputs.Wait()
		close(outputEnded)
	}()
	s.reportExit(outputEnded)
	_ = stdin.Close() // a child in the background gets no more input
	<-outputEnded
}

// relayTerminal returns when the command ends, whoever else holds the terminal.
func (s *session) relayTerminal() {
	go s.relayInput(s.terminal.master)
	output := proc.NewTerminalPump(s.terminal.master, s.ch)
	s.reportExit(output.Done())
	output.Detach()
}

// relayInput returns at the end of the client's input. What the command does not take is dropped, so that the client is not blocked.
func (s *session) relayInput(command io.Writer) {
	_, err := io.Copy(command, s.ch)
	if err != nil {
		s.refuseInput()
		_, _ = io.Copy(io.Discard, s.ch)
	}
	s.inputEnded.Store(true)
}

// reportExit waits for the command to exit, and sends the client its exit status or signal. If the output ends well
// before the command does, the client may be sent the end of file first.
func (s *session) reportExit(outputEnded <-chan struct{}) {
	select {
	case <-s.child.Done:
	case <-outputEnded:
		early := s.awaitEarlyEOF()
		if early {
			s.sendEOF()
		}
		<-s.child.Done
	}
	if s.child.Status.Signaled() {
		s.sendSignal(s.child.Status)
	} else {
		s.sendStatus(s.child.Status.ExitStatus())
	}
	s.refuseInput()
}

// awaitEarlyEOF is called when the output has ended. It reports whether to send the end of file before the command has exited.
//
// OpenSSH always does, and some clients answer by closing the channel. OpenSSH still sends them the exit status, but the SSH library
// sends nothing on a channel that the client has closed. So the end of file is held back from a client that might close.
func (s *session) awaitEarlyEOF() bool {
	if s.singleSession.Load() {
		return true // plain ssh leaves it to the server to close
	}
	if s.multiplexed {
		// A ControlMaster closes. Nothing can be waiting for the end of file, since the ssh that asked for the session keeps
		// its own output open until it has the exit status.
		return false
	}
	select {
	case <-s.child.Done:
		return false
	case <-time.After(exitGrace):
	}
	// The command may be waiting for the client, and the client for the end of file. The exception is the first session of a
	// ControlMaster, which may be multiplexed after all and would then be closed as soon as its input has ended.
	mightClose := s.isOpenSSH() && !s.singleSession.Load() && s.inputEnded.Load()
	return !mightClose
}

func (s *session) sendEOF() {
	s.eofOnce.Do(func() { _ = s.ch.CloseWrite() })
}

// refuseInput makes ssh stop reading its input. Other clients do not know the request.
func (s *session) refuseInput() {
	alreadyEnded := s.inputEnded.Swap(true)
	if !alreadyEnded && s.isOpenSSH() {
		_, _ = s.ch.SendRequest(endOfWrite, false, nil)
	}
}

func (s *session) sendStatus(status int) {
	_, _ = s.ch.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
}

// namedSignals are those of RFC 4254 part 6.10. OpenSSH reports all others by one name.
var namedSignals = []string{"ABRT", "ALRM", "FPE", "HUP", "ILL", "INT", "KILL", "PIPE", "QUIT", "SEGV", "TERM", "USR1", "USR2"}

func (s *session) sendSignal(status unix.WaitStatus) {
	name := strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")
	if !slices.Contains(namedSignals, name) {
		name = "SIG@openssh.com"
	}
	_, _ = s.ch.SendRequest("exit-signal", false, ssh.Marshal(struct {
		Signal            string
		CoreDumped        bool
		Message, Language string
	}{Signal: name, CoreDumped: status.CoreDump()}))
}
