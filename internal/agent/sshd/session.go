//go:build linux

package sshd

import (
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

// The default PATH of a login, unless the machine's environment sets PATH.
const (
	loginPath = "/usr/local/bin:/usr/bin:/bin:/usr/games"
	rootPath  = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// A session runs one command, shell or subsystem.
type session struct {
	*connection
	ch ssh.Channel
	// multiplexed is true if the session is known to come from a client of a ControlMaster.
	multiplexed bool
	// inputEnded is true once the client has ended its input, or has been told to.
	inputEnded atomic.Bool
	eofOnce    sync.Once

	env      proc.Env // from the client
	execID   int
	terminal *terminal
	pipes    *proc.Pipes
	child    *proc.Child
}

// serve returns when the channel is closed and the command has exited. Until then the session counts against maxSessions.
func (s *session) serve(requests <-chan *ssh.Request) {
	defer s.releaseSlot(s)
	for req := range requests {
		ok, next := s.handle(req)
		_ = req.Reply(ok, nil) // if the client has gone, the requests channel closes
		if next != nil {
			go next()
		}
	}
	// As with OpenSSH, no signal is sent: the command finds its outputs closed,
	// or its terminal hung up. It can still read the input that has arrived.
	if s.pipes != nil {
		_ = s.pipes.Agent[1].Close()
		_ = s.pipes.Agent[2].Close()
	}
	if s.terminal != nil {
		s.terminal.close()
	}
	if s.child != nil {
		<-s.child.Done
	}
}

// isClosed reports whether the channel is closed, even if serve has not noticed yet. The SSH library shows this only by
// failing to send.
func (s *session) isClosed() bool {
	_, err := s.ch.SendRequest(keepAlive, false, nil)
	return err != nil
}

// handle answers a request. The caller must run next, if it is not nil, after sending the reply.
func (s *session) handle(req *ssh.Request) (ok bool, next func()) {
	var arg struct{ Text string }
	switch req.Type {
	case "env":
		return s.setEnv(req.Payload), nil
	case "pty-req":
		return s.openTerminal(req.Payload), nil
	case "window-change":
		return s.terminal != nil && s.terminal.resize(req.Payload), nil
	case "shell":
		return s.start("-" + path.Base(s.user.Shell))
	case "exec":
		if ssh.Unmarshal(req.Payload, &arg) == nil {
			return s.start(path.Base(s.user.Shell), "-c", arg.Text)
		}
	case "subsystem":
		// Run SFTP through the user's shell, so that a start-up file that prints something breaks SFTP as it does with OpenSSH.
		if ssh.Unmarshal(req.Payload, &arg) == nil && arg.Text == "sftp" {
			return s.start(path.Base(s.user.Shell), "-c", wire.AgentPath+" "+SFTPCommand)
		}
	case "signal":
		if ssh.Unmarshal(req.Payload, &arg) == nil && s.child != nil && !s.child.Ended() {
			return unix.Kill(-s.child.PID, proc.ParseSignal(arg.Text)) == nil, nil
		}
	case "auth-agent-req@openssh.com":
		socket, err := s.forwards.agentSocket()
		if err == nil {
			s.env = s.env.With("SSH_AUTH_SOCK=" + socket)
		}
		return err == nil, nil
	case endOfWrite:
		return s.pipes != nil && s.pipes.Agent[1].Close() == nil, nil
	}
	return false, nil
}

func (s *session) setEnv(payload []byte) bool {
	var v struct{ Name, Value string }
	if ssh.Unmarshal(payload, &v) != nil {
		return false
	}
	switch {
	case v.Name == wire.ExecIDVariable:
		id, _ := strconv.ParseUint(v.Value, 10, 31) // anything else is an unknown cause
		s.execID = int(id)
		s.env = s.env.With(v.Name + "=" + strconv.Itoa(s.execID)) // for further logins from this session
	case v.Name == "LANG", v.Name == "GIT_PROTOCOL", strings.HasPrefix(v.Name, "LC_"):
		s.env = s.env.With(v.Name + "=" + v.Value)
	default:
		return false
	}
	return true
}

func (s *session) environment() proc.Env {
	clientIP, clientPort, _ := net.SplitHostPort(s.conn.RemoteAddr().String())
	serverIP, serverPort, _ := net.SplitHostPort(s.conn.LocalAddr().String())
	searched := loginPath
	if s.user.UID == 0 {
		searched = rootPath
	}
	return proc.Env{"PATH=" + searched, "MAIL=/var/mail/" + s.user.Name}.With(s.config.Env...).With(s.env...).With(
		"USER="+s.user.Name, "LOGNAME="+s.user.Name, "HOME="+s.user.Home, "SHELL="+s.user.Shell,
		fmt.Sprintf("SSH_CLIENT=%s %s %s", clientIP, clientPort, serverPort),
		fmt.Sprintf("SSH_CONNECTION=%s %s %s %s", clientIP, clientPort, serverIP, serverPort))
}

func (s *session) start(args ...string) (ok bool, next func()) {
	if s.child != nil || s.pipes != nil {
		return false, nil
	}
	spec := proc.Spec{
		Program: s.user.Shell, Args: args, Env: s.environment(), Dir: s.user.Home, User: s.user,
		Tag: proc.CauseTag(s.execID, true), Umask: s.config.Umask,
	}
	var errorText string
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		errorText = fmt.Sprintf("Could not chdir to home directory %s: No such file or directory\n", spec.Dir)
		spec.Dir = "/"
	}
	var err error
	relay := s.relayPipes
	if t := s.terminal; t != nil {
		defer t.device.Close()
		spec.Stdio, spec.Terminal, relay = [3]*os.File{t.device, t.device, t.device}, true, s.relayTerminal
		spec.Env = spec.Env.With("SSH_TTY=" + t.device.Name())
		if t.kind != "" {
			spec.Env = spec.Env.With("TERM=" + t.kind)
		}
	} else {
		if s.pipes, err = proc.NewPipes(s.user); err != nil {
			return false, nil
		}
		defer s.pipes.CloseChild()
		spec.Stdio = s.pipes.Child
	}
	if s.child, err = s.config.Spawner.Start(spec); err != nil {
		errorText += err.Error() + "\n"
		if s.pipes != nil {
			s.pipes.CloseAgent()
		}
	}
	return true, func() {
		_, _ = io.WriteString(s.ch.Stderr(), errorText)
		_, _ = io.WriteString(s.ch, s.config.Noise)
		if err == nil {
			relay()
		} else {
			s.sendStatus(1)
		}
		// The client may open its next session as soon as it sees this one end.
		s.releaseSlot(s)
		s.sendEOF()
		_ = s.ch.Close()
	}
}
