//go:build linux

package sshd

import (
	"bytes"
	"os"
	"path"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// isAuthorized reports whether the user's own authorized_keys has the key.
func isAuthorized(user account.User, key ssh.PublicKey) bool {
	var list []byte
	_ = user.Do(func() (err error) { // with no file there are no keys
		list, err = os.ReadFile(path.Join(user.Home, ".ssh/authorized_keys"))
		return err
	})
	return isListed(list, key)
}

// isListed reports whether list has the key. It skips lines with options, since this server would not enforce them.
func isListed(list []byte, key ssh.PublicKey) bool {
	for {
		listed, _, options, rest, err := ssh.ParseAuthorizedKey(list)
		if err != nil {
			return false
		}
		list = rest
		if len(options) == 0 && bytes.Equal(listed.Marshal(), key.Marshal()) {
			return true
		}
	}
}
