package account

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// PrepareForOpenSSH prepares the accounts for OpenSSH's server: it adds the sshd account and unlocks the user's account.
// Each alias becomes another name for the user.
func (db DB) PrepareForOpenSSH(user string, aliases []string) error {
	passwd, _, err := db.tables()
	if err != nil {
		return err
	}
	named := func(name string) []string {
		if i := slices.IndexFunc(passwd.rows, func(row []string) bool { return row[colName] == name }); i >= 0 {
			return passwd.rows[i]
		}
		return nil
	}
	if named("sshd") == nil {
		passwd.add("sshd", "x", passwd.freeID(100), "65534", "", "/run/sshd", "/bin/false")
	}
	for _, alias := range aliases {
		if row := named(user); row != nil && named(alias) == nil {
			passwd.add(append([]string{alias}, row[1:]...)...)
		}
	}
	shadow := &table{path: filepath.Join(string(db), "etc/shadow")}
	if err := shadow.read(); err != nil {
		return err
	}
	for _, row := range shadow.rows {
		if len(row) > 1 && row[colName] == user && strings.HasPrefix(row[1], "!") {
			row[1] = "*" // which no password matches either
			err = shadow.write()
		}
	}
	return errors.Join(err, passwd.write())
}

// SetShell changes a user's login shell.
func (db DB) SetShell(user, shell string) error {
	passwd, _, err := db.tables()
	if err != nil {
		return err
	}
	if row := passwd.find(user); row != nil {
		row[colShell] = shell
	}
	return passwd.write()
}
