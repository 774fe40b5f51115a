//go:build linux

package sshd

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

// The types of packet, besides the requests in sftpHandlers.
const (
	packetInit, packetVersion              = 1, 2
	packetStatus, packetHandle, packetData = 101, 102, 103
	packetName, packetAttributes           = 104, 105
	packetExtended, packetExtendedReply    = 200, 201
)

// OpenSSH's limits, in bytes, for a packet and for the data of one read or write.
const (
	maxPacket = 256 << 10
	maxData   = maxPacket - 1024
)

var errShortRequest = errors.New("an SFTP request ends before its last argument")

// An sftpRequest is the unread part of a packet. Reading past its end panics with errShortRequest, so that no handler
// acts on an argument that was not sent.
type sftpRequest []byte

func readRequest(in io.Reader) (*sftpRequest, error) {
	var size uint32
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxPacket {
		return nil, fmt.Errorf("an SFTP request has %d bytes, and the limit is %d", size, maxPacket)
	}
	r := make(sftpRequest, size)
	_, err := io.ReadFull(in, r)
	return &r, err
}

func (r *sftpRequest) take(n uint32) []byte {
	if uint64(n) > uint64(len(*r)) {
		panic(errShortRequest)
	}
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *sftpRequest) uint32() uint32 { return binary.BigEndian.Uint32(r.take(4)) }
func (r *sftpRequest) int64() int64   { return int64(binary.BigEndian.Uint64(r.take(8))) }
func (r *sftpRequest) bytes() []byte  { return r.take(r.uint32()) }
func (r *sftpRequest) text() string   { return string(r.bytes()) }

// An sftpReply is a packet without its length and request ID. Its methods return the extended reply, as append does.
type sftpReply struct {
	kind byte
	body []byte
}

func (p sftpReply) uint32(values ...uint32) sftpReply {
	for _, v := range values {
		p.body = binary.BigEndian.AppendUint32(p.body, v)
	}
	return p
}

func (p sftpReply) uint64(values ...uint64) sftpReply {
	for _, v := range values {
		p.body = binary.BigEndian.AppendUint64(p.body, v)
	}
	return p
}

func (p sftpReply) bytes(data []byte) sftpReply {
	p.body = append(p.uint32(uint32(len(data))).body, data...)
	return p
}

func (p sftpReply) text(s string) sftpReply { return p.bytes([]byte(s)) }

func (p sftpReply) packet(id uint32) []byte {
	size := binary.BigEndian.AppendUint32(nil, uint32(1+4+len(p.body)))
	return slices.Concat(size, []byte{p.kind}, binary.BigEndian.AppendUint32(nil, id), p.body)
}

// statusReply reports an error in as little detail as OpenSSH does: a full disk, for example, is only "Failure".
func statusReply(err error) sftpReply { return statusWith(status(err)) }

func statusWith(code uint32, message string) sftpReply {
	const language = ""
	return sftpReply{kind: packetStatus}.uint32(code).text(message).text(language)
}

func status(err error) (code uint32, message string) {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
	case err == nil:
		return 0, "Success"
	case is(io.EOF):
		return 1, "End of file"
	case is(unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EBADF):
		return 2, "No such file"
	case is(unix.EACCES, unix.EPERM):
		return 3, "Permission denied"
	case is(unix.EINVAL, unix.ENAMETOOLONG):
		return 5, "Bad message"
	case is(unix.ENOSYS):
		return 8, "Operation unsupported"
	}
	return 4, "Failure"
}
