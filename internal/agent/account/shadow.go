package account

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// The columns of /etc/shadow. The first two are those of /etc/passwd too.
const colPassword, shadowColumns = 1, 9

// noPassword is the hash that no password matches. Unlike "!", it does not lock the account against keys.
const noPassword = "*"

// SetPassword gives a user a line in /etc/shadow, without which PAM takes the account for locked.
// If hash is empty, it changes no password, and does nothing where there is no such file.
func (db DB) SetPassword(user, hash string) error {
	passwd, _, err := db.tables()
	shadow := &table{path: filepath.Join(string(db), "etc/shadow"), columns: shadowColumns}
	if err := errors.Join(err, shadow.read()); err != nil {
		return err
	}
	_, missing := os.Stat(shadow.path)
	i := slices.IndexFunc(shadow.rows, func(row []string) bool { return len(row) > colPassword && row[colName] == user })
	if hash == "" && (missing != nil || i >= 0) {
		return nil
	}
	if i < 0 { // the empty columns turn off the ageing of the password
		shadow.add(user, cmp.Or(hash, noPassword), "", "", "", "", "", "", "")
	} else {
		shadow.rows[i][colPassword] = hash
	}
	if err := shadow.write(); err != nil || hash == "" {
		return err
	}
	if missing != nil {
		err = os.Chmod(shadow.path, 0o600)
	}
	if row := passwd.find(user); row != nil {
		row[colPassword] = "x"
	}
	return errors.Join(err, passwd.write())
}
