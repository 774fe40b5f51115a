//go:build linux

package sshd

import (
	"cmp"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The bits that say which attributes a packet has.
const (
	hasSize uint32 = 1 << iota
	hasOwner
	hasMode
	hasTimes
)

type sftpAttributes struct {
	has      uint32
	size     int64
	uid, gid int
	mode     uint32
	// times holds the access time and the modification time.
	times []unix.Timespec
}

// attributes come last in a request, so the extended ones can be left unread.
func (r *sftpRequest) attributes() sftpAttributes {
	a := sftpAttributes{has: r.uint32()}
	if a.has&hasSize != 0 {
		a.size = r.int64()
	}
	if a.has&hasOwner != 0 {
		a.uid, a.gid = int(r.uint32()), int(r.uint32())
	}
	if a.has&hasMode != 0 {
		a.mode = r.uint32() & 0o7777
	}
	if a.has&hasTimes != 0 {
		a.times = []unix.Timespec{unix.NsecToTimespec(int64(r.uint32()) * 1e9), unix.NsecToTimespec(int64(r.uint32()) * 1e9)}
	}
	return a
}

func (a sftpAttributes) modeOr(otherwise uint32) uint32 {
	if a.has&hasMode == 0 {
		return otherwise
	}
	return a.mode
}

func (p sftpReply) attributes(st *unix.Stat_t) sftpReply {
	return p.uint32(hasSize|hasOwner|hasMode|hasTimes).uint64(uint64(st.Size)).
		uint32(st.Uid, st.Gid, st.Mode, uint32(st.Atim.Sec), uint32(st.Mtim.Sec))
}

func (*sftpServer) stat(r *sftpRequest) sftpReply    { return statReply(unix.Stat, r.text()) }
func (*sftpServer) lstat(r *sftpRequest) sftpReply   { return statReply(unix.Lstat, r.text()) }
func (s *sftpServer) fstat(r *sftpRequest) sftpReply { return statReply(unix.Fstat, s.handle(r).fd()) }

func statReply[File string | int](stat func(File, *unix.Stat_t) error, file File) sftpReply {
	var st unix.Stat_t
	if err := stat(file, &st); err != nil {
		return statusReply(err)
	}
	return sftpReply{kind: packetAttributes}.attributes(&st)
}

func (*sftpServer) setstat(r *sftpRequest) sftpReply {
	name, a := r.text(), r.attributes()
	return a.apply(
		func() error { return unix.Truncate(name, a.size) },
		func() error { return unix.Chmod(name, a.mode) },
		func() error { return unix.UtimesNano(name, a.times) },
		func() error { return unix.Chown(name, a.uid, a.gid) })
}

func (s *sftpServer) fsetstat(r *sftpRequest) sftpReply {
	fd, a := s.handle(r).fd(), r.attributes()
	return a.apply(
		func() error { return unix.Ftruncate(fd, a.size) },
		func() error { return unix.Fchmod(fd, a.mode) },
		func() error { return unix.UtimesNano("/proc/self/fd/"+strconv.Itoa(fd), a.times) },
		func() error { return unix.Fchown(fd, a.uid, a.gid) })
}

func (*sftpServer) lsetstat(r *sftpRequest) sftpReply {
	name, a := r.text(), r.attributes()
	if a.has&hasSize != 0 {
		return statusReply(unix.EINVAL)
	}
	chmod := func() error {
		if _, err := os.Readlink(name); err == nil {
			return unix.EOPNOTSUPP // a link has no mode of its own
		}
		return unix.Chmod(name, a.mode)
	}
	return a.apply(nil, chmod,
		func() error { return unix.UtimesNanoAt(unix.AT_FDCWD, name, a.times, unix.AT_SYMLINK_NOFOLLOW) },
		func() error { return unix.Lchown(name, a.uid, a.gid) })
}

// apply makes each change that is asked for, even after one has failed.
func (a sftpAttributes) apply(truncate, chmod, touch, chown func() error) sftpReply {
	var last error
	for _, change := range []struct {
		bit uint32
		do  func() error
	}{{hasSize, truncate}, {hasMode, chmod}, {hasTimes, touch}, {hasOwner, chown}} {
		if a.has&change.bit != 0 {
			last = cmp.Or(change.do(), last)
		}
	}
	return statusReply(last)
}

func (*sftpServer) statvfs(r *sftpRequest) sftpReply { return statvfsReply(unix.Statfs, r.text()) }

func (s *sftpServer) fstatvfs(r *sftpRequest) sftpReply {
	return statvfsReply(unix.Fstatfs, s.handle(r).fd())
}

func statvfsReply[File string | int](statfs func(File, *unix.Statfs_t) error, file File) sftpReply {
	var st unix.Statfs_t
	if err := statfs(file, &st); err != nil {
		return statusReply(err)
	}
	return sftpReply{kind: packetExtendedReply}.
		uint64(uint64(st.Bsize), uint64(st.Frsize), st.Blocks, st.Bfree, st.Bavail, st.Files, st.Ffree, st.Ffree).
		uint32(uint32(st.Fsid.Val[1]), uint32(st.Fsid.Val[0])).
		uint64(uint64(st.Flags&(unix.ST_RDONLY|unix.ST_NOSUID)), uint64(st.Namelen))
}
