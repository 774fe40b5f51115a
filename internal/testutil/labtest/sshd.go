package labtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"
)

// An SSHD is OpenSSH's server on loopback, where this user can run docker.
type SSHD struct {
	// URL is ssh://USER@ADDRESS.
	URL string
	// Path is a value for PATH. Its ssh has settings and keys for this server
	// instead of the user's.
	Path string
}

// StartSSHD serves until the test ends. Its files are in dir, where
// "authorized" lists the keys that may log in.
func StartSSHD(t testing.TB, dir string) SSHD {
	t.Helper()
	sshd, ssh := Program(t, "/usr/sbin/sshd"), Program(t, "ssh")
	// Run by root, sshd wants the empty folder that its service would have made.
	// It stays, since the tests of another package may be using it.
	if os.Getuid() == 0 {
		Must(t, os.MkdirAll("/run/sshd", 0o755))
	}
	Output(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/key")
	public, err := os.ReadFile(dir + "/key.pub")
	Must(t, err)
	for name, text := range map[string]string{
		"authorized": string(public), "known": "* " + string(public),
		"bin/ssh": fmt.Sprintf("#!/bin/sh\nexec %s -F '%s/client' \"$@\"\n", ssh, dir),
		"client": fmt.Sprintf("IdentityFile %[1]s/key\nUserKnownHostsFile %[1]s/known\nIdentityAgent none\nBatchMode yes\n"+
			"UpdateHostKeys no\nKexAlgorithms curve25519-sha256\n", dir),
		"server": fmt.Sprintf("HostKey %[1]s/key\nAuthorizedKeysFile %[1]s/authorized\nAuthenticationMethods publickey\nStrictModes no\n"+
			"PermitUserRC no\n"+
			"SetEnv HOME=%[1]s PATH=%[2]s:/usr/bin:/bin\n", dir, filepath.Dir(Program(t, "docker"))),
	} {
		Write(t, filepath.Join(dir, name), []byte(text))
	}
	self, err := user.Current()
	Must(t, err)
	address := serve(t, func(ctx context.Context, conn *net.TCPConn) {
		socket, err := conn.File()
		if err != nil {
			return
		}
		defer socket.Close()
		cmd := exec.CommandContext(ctx, sshd, "-i", "-e", "-f", dir+"/server")
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run() // the client reports what went wrong
	})
	return SSHD{URL: "ssh://" + self.Username + "@" + address, Path: dir + "/bin:" + os.Getenv("PATH")}
}
