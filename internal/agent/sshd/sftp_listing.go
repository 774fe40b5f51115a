//go:build linux

package sshd

import (
	"cmp"
	"fmt"
	"os/user"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func (s *sftpServer) readdir(r *sftpRequest) sftpReply {
	const batch = 100 // this many entries fit in a packet, even with the longest names
	h := s.handle(r)
	names := []string{".", ".."}
	entries, count := sftpReply{kind: packetName}, uint32(0)
	for count == 0 {
		if h.listed || h.file == nil {
			var err error
			names, err = h.file.Readdirnames(batch)
			if len(names) == 0 {
				return statusReply(err)
			}
		}
		h.listed = true
		for _, name := range names {
			var st unix.Stat_t
			if unix.Fstatat(h.fd(), name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil { // otherwise the entry is gone or inaccessible
				entries = entries.text(name).text(s.longName(name, &st)).attributes(&st)
				count++
			}
		}
	}
	entries.body = append(sftpReply{}.uint32(count).body, entries.body...)
	return entries
}

// longName is a line of ls -l, which some clients show and some parse.
func (s *sftpServer) longName(name string, st *unix.Stat_t) string {
	const halfYear = 182 * 24 * time.Hour
	modified, layout := time.Unix(st.Mtim.Unix()), "Jan _2  2006"
	if age := time.Since(modified); age >= 0 && age < halfYear {
		layout = "Jan _2 15:04"
	}
	return fmt.Sprintf("%s  %3d %-8s %-8s %8d %s %s", modeText(st.Mode), st.Nlink,
		cmp.Or(s.userName(st.Uid), decimal(st.Uid)), cmp.Or(s.groupName(st.Gid), decimal(st.Gid)), st.Size, modified.Format(layout), name)
}

func modeText(mode uint32) string {
	const letterOfType = "?pc?d?b?-?l?s???"
	text := []byte("?rwxrwxrwx")
	text[0] = letterOfType[mode&unix.S_IFMT>>12]
	for i := range 9 {
		if mode&(0o400>>i) == 0 {
			text[1+i] = '-'
		}
	}
	for i := range 3 { // set-user-ID, set-group-ID and sticky
		switch x := &text[3+3*i]; {
		case mode&(unix.S_ISUID>>i) == 0:
		case *x == 'x':
			*x = "sst"[i]
		default:
			*x = "SST"[i]
		}
	}
	return string(text)
}

func (s *sftpServer) namesByID(r *sftpRequest) sftpReply {
	reply := sftpReply{kind: packetExtendedReply}
	for _, nameOf := range []func(uint32) string{s.userName, s.groupName} {
		var names sftpReply
		ids := sftpRequest(r.bytes())
		for len(ids) > 0 {
			names = names.text(nameOf(ids.uint32()))
		}
		reply = reply.bytes(names.body)
	}
	return reply
}

// userName is "" for a number that has no name.
func (s *sftpServer) userName(id uint32) string {
	if _, known := s.users[id]; !known {
		u, _ := user.LookupId(decimal(id))
		s.users[id] = cmp.Or(u, &user.User{}).Username
	}
	return s.users[id]
}

// groupName is "" for a number that has no name.
func (s *sftpServer) groupName(id uint32) string {
	if _, known := s.groups[id]; !known {
		g, _ := user.LookupGroupId(decimal(id))
		s.groups[id] = cmp.Or(g, &user.Group{}).Name
	}
	return s.groups[id]
}

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }
