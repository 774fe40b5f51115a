//go:build linux

package sshd

import (
	"errors"
	"os"
	"os/user"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

func (*sftpServer) remove(r *sftpRequest) sftpReply { return statusReply(unix.Unlink(r.text())) }
func (*sftpServer) rmdir(r *sftpRequest) sftpReply  { return statusReply(unix.Rmdir(r.text())) }

func (*sftpServer) mkdir(r *sftpRequest) sftpReply {
	return statusReply(unix.Mkdir(r.text(), r.attributes().modeOr(0o777)))
}

// symlink takes the target first, as OpenSSH does and the protocol's draft does not.
func (*sftpServer) symlink(r *sftpRequest) sftpReply {
	return statusReply(unix.Symlink(r.text(), r.text()))
}

func (*sftpServer) hardlink(r *sftpRequest) sftpReply {
	return statusReply(unix.Link(r.text(), r.text()))
}

func (*sftpServer) posixRename(r *sftpRequest) sftpReply {
	return statusReply(unix.Rename(r.text(), r.text()))
}

// rename never replaces a file.
func (*sftpServer) rename(r *sftpRequest) sftpReply {
	from, to := r.text(), r.text()
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) { // some file systems lack the flag
		if _, err := os.Lstat(to); err == nil {
			return statusReply(unix.EEXIST)
		}
		err = unix.Rename(from, to)
	}
	return statusReply(err)
}

func (*sftpServer) readlink(r *sftpRequest) sftpReply { return nameReply(os.Readlink(r.text())) }
func (*sftpServer) realpath(r *sftpRequest) sftpReply { return nameReply(resolvePath(r.text())) }

// expandPath is realpath for a path that may begin with ~ or ~USER. A bare ~ is
// the folder that the server started in.
func (*sftpServer) expandPath(r *sftpRequest) sftpReply {
	name := r.text()
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		login, below, _ := strings.Cut(rest, "/")
		name = "./" + below
		if login != "" {
			u, err := user.Lookup(login)
			if err != nil {
				code, _ := status(unix.ENOENT)
				return statusWith(code, "no such user")
			}
			name = u.HomeDir + "/" + below
		}
	}
	return nameReply(resolvePath(name))
}

func nameReply(name string, err error) sftpReply {
	if err != nil {
		return statusReply(err)
	}
	const count, noAttributes = 1, 0
	return sftpReply{kind: packetName}.uint32(count).text(name).text(name).uint32(noAttributes)
}

// resolvePath returns an absolute path with no symbolic link in it. The last
// element may be absent, since clients resolve what they are about to create.
func resolvePath(name string) (resolved string, err error) {
	const maxLinks = 40
	resolved = "/"
	if !path.IsAbs(name) {
		if resolved, err = unix.Getwd(); err != nil {
			return "", err
		}
	}
	links := 0
	for name != "" {
		element, rest, more := strings.Cut(name, "/")
		next := path.Join(resolved, element)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT) && !more:
			resolved, name = next, rest
		case err != nil:
			return "", err
		case links == maxLinks:
			return "", unix.ELOOP
		default:
			links++
			if path.IsAbs(target) {
				resolved = "/"
			}
			name = target + name[len(element):]
		}
	}
	return resolved, nil
}
