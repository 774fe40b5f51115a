//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/wire"
)

const sudoersPath = "/etc/sudoers"

// stockSudoers is for an image that has no such file. It is Debian's, without its group.
const stockSudoers = `Defaults secure_path="` + defaultPath + `"
root ALL=(ALL:ALL) ALL
#includedir /etc/sudoers.d
`

// grantSudo adds the user's rule at the end of sudoers, where it wins over the image's own.
func (a *agent) grantSudo(rule string) error {
	text, err := os.ReadFile(sudoersPath)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte(stockSudoers), os.MkdirAll("/etc/sudoers.d", 0o755)
	}
	if err != nil {
		return err
	}
	// A number names the user whatever characters the name has.
	text = fmt.Appendf(text, "\n#%d %s\n", a.user.UID, rule)
	return a.writeFiles([]wire.File{{Path: sudoersPath, Data: text, Mode: 0o440}})
}

// setPassword gives the user, or another name for that user, a line in /etc/shadow.
func (a *agent) setPassword(name string) error {
	if isWithin("/etc/shadow", a.settings.Foreign) {
		return nil
	}
	return account.System.SetPassword(name, a.settings.Traits.PasswordHash)
}
