//go:build linux

package sshd

import (
	"errors"
	"io"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// An sftpHandle is an open file or folder.
type sftpHandle struct {
	file    *os.File
	appends bool
	// listed is set once a folder has given its first names.
	listed bool
}

// handle reads a handle from the request. An unknown handle has a nil file, whose methods fail.
func (s *sftpServer) handle(r *sftpRequest) *sftpHandle {
	if h := s.handles[r.text()]; h != nil {
		return h
	}
	return &sftpHandle{}
}

// fd is -1 for an unknown handle.
func (h *sftpHandle) fd() int { return int(h.file.Fd()) }

func (s *sftpServer) open(r *sftpRequest) sftpReply {
	name, asked, attrs := r.text(), r.uint32(), r.attributes()
	flags := [...]int{unix.O_RDONLY, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR}[asked&3]
	for i, flag := range [...]int{unix.O_APPEND, unix.O_CREAT, unix.O_TRUNC, unix.O_EXCL} {
		if asked&(4<<i) != 0 {
			flags |= flag
		}
	}
	return s.openHandle(name, flags, attrs.modeOr(0o666))
}

func (s *sftpServer) opendir(r *sftpRequest) sftpReply {
	return s.openHandle(r.text(), unix.O_DIRECTORY, 0)
}

func (s *sftpServer) openHandle(name string, flags int, mode uint32) sftpReply {
	fd, err := unix.Open(name, flags, mode)
	if err != nil {
		return statusReply(err)
	}
	s.opened++
	id := strconv.Itoa(s.opened)
	s.handles[id] = &sftpHandle{file: os.NewFile(uintptr(fd), name), appends: flags&unix.O_APPEND != 0}
	return sftpReply{kind: packetHandle}.text(id)
}

func (s *sftpServer) close(r *sftpRequest) sftpReply {
	id := r.text()
	h := s.handles[id]
	if h == nil {
		return statusReply(unix.EBADF)
	}
	delete(s.handles, id)
	return statusReply(h.file.Close())
}

func (s *sftpServer) read(r *sftpRequest) sftpReply {
	h, offset, data := s.handle(r), r.int64(), make([]byte, min(r.uint32(), maxData))
	n, err := h.file.ReadAt(data, offset)
	if n == 0 && err != nil {
		return statusReply(err)
	}
	return sftpReply{kind: packetData}.bytes(data[:n])
}

func (s *sftpServer) write(r *sftpRequest) sftpReply {
	h, offset, data := s.handle(r), r.int64(), r.bytes()
	_, err := h.writer(offset).Write(data)
	return statusReply(err)
}

func (h *sftpHandle) writer(offset int64) io.Writer {
	if h.appends {
		return h.file
	}
	return io.NewOffsetWriter(h.file, offset)
}

func (s *sftpServer) fsync(r *sftpRequest) sftpReply { return statusReply(s.handle(r).file.Sync()) }

func (s *sftpServer) copyData(r *sftpRequest) sftpReply {
	from, start, size, to, offset := s.handle(r), r.int64(), r.int64(), s.handle(r), r.int64()
	source, fromErr := from.file.Stat()
	target, toErr := to.file.Stat()
	if errors.Join(fromErr, toErr) != nil || os.SameFile(source, target) { // such a copy might never end
		return statusReply(os.ErrInvalid)
	}
	in := io.NewSectionReader(from.file, start, math.MaxInt64)
	var err error
	if size == 0 { // to the end
		_, err = io.Copy(to.writer(offset), in)
	} else {
		_, err = io.CopyN(to.writer(offset), in, size)
	}
	return statusReply(err)
}
