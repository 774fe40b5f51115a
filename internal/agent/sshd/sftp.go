//go:build linux

package sshd

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// SFTPCommand is the agent's argument that makes it call ServeSFTP.
const SFTPCommand = "sftp-server"

// ServeSFTP serves version 3 of SFTP, with OpenSSH's extensions, on the standard
// streams until the input ends. It runs in a process of its own, as the login
// user and in their home, so the kernel checks every access.
//
// Like OpenSSH's server, it answers one request at a time and passes paths, flags and modes to the kernel unchanged.
// Neither server in pkg/sftp can do that: one takes no handlers, and the other cleans paths before its handlers see
// them.
func ServeSFTP() error {
	s := &sftpServer{handles: map[string]*sftpHandle{}, users: map[uint32]string{}, groups: map[uint32]string{}}
	in := bufio.NewReader(os.Stdin)
	for {
		request, err := readRequest(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := s.answer(request)
		if err != nil {
			return err
		}
		if _, err := os.Stdout.Write(answer); err != nil {
			return err
		}
	}
}

type sftpServer struct {
	handles map[string]*sftpHandle
	opened  int
	// users and groups hold the names that have been looked up, by number.
	users, groups map[uint32]string
}

// An sftpHandler reads a request's arguments and acts on them.
type sftpHandler func(*sftpServer, *sftpRequest) sftpReply

// sftpHandlers are indexed by the type of packet.
var sftpHandlers = map[byte]sftpHandler{
	3: (*sftpServer).open, 4: (*sftpServer).close, 5: (*sftpServer).read, 6: (*sftpServer).write,
	7: (*sftpServer).lstat, 8: (*sftpServer).fstat, 9: (*sftpServer).setstat, 10: (*sftpServer).fsetstat,
	11: (*sftpServer).opendir, 12: (*sftpServer).readdir, 13: (*sftpServer).remove, 14: (*sftpServer).mkdir,
	15: (*sftpServer).rmdir, 16: (*sftpServer).realpath, 17: (*sftpServer).stat, 18: (*sftpServer).rename,
	19: (*sftpServer).readlink, 20: (*sftpServer).symlink,
}

var sftpExtensions = map[string]struct {
	version string
	handler sftpHandler
}{
	"copy-data":                      {"1", (*sftpServer).copyData},
	"expand-path@openssh.com":        {"1", (*sftpServer).expandPath},
	"fstatvfs@openssh.com":           {"2", (*sftpServer).fstatvfs},
	"fsync@openssh.com":              {"1", (*sftpServer).fsync},
	"hardlink@openssh.com":           {"1", (*sftpServer).hardlink},
	"limits@openssh.com":             {"1", (*sftpServer).limits},
	"lsetstat@openssh.com":           {"1", (*sftpServer).lsetstat},
	"posix-rename@openssh.com":       {"1", (*sftpServer).posixRename},
	"statvfs@openssh.com":            {"2", (*sftpServer).statvfs},
	"users-groups-by-id@openssh.com": {"1", (*sftpServer).namesByID},
}

// answer returns the packet to send. An error ends the session.
func (s *sftpServer) answer(r *sftpRequest) (packet []byte, err error) {
	defer func() {
		if cause := recover(); cause == errShortRequest { //nolint:errorlint // a panic's value is never wrapped
			err = errShortRequest
		} else if cause != nil {
			panic(cause)
		}
	}()
	kind, id := r.take(1)[0], r.uint32()
	handler := sftpHandlers[kind]
	switch kind {
	case packetInit:
		const version = 3 // sent in place of the request ID
		reply := sftpReply{kind: packetVersion}
		for _, name := range slices.Sorted(maps.Keys(sftpExtensions)) {
			reply = reply.text(name).text(sftpExtensions[name].version)
		}
		return reply.packet(version), nil
	case packetExtended:
		handler = sftpExtensions[r.text()].handler
	}
	if handler == nil {
		return statusReply(unix.ENOSYS).packet(id), nil
	}
	return handler(s, r).packet(id), nil
}

func (*sftpServer) limits(*sftpRequest) sftpReply {
	const anyNumberOfHandles = 0
	return sftpReply{kind: packetExtendedReply}.uint64(maxPacket, maxData, maxData, anyNumberOfHandles)
}
