package account_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/agent/account"
)

// Whatever an image's files hold, a new account can be looked up, and the other accounts' lines are kept.
func FuzzEnsure(f *testing.F) {
	f.Add("root:x:0:0::/root:/bin/sh\n+\nother:x:1000:1000::/:", "root:x:0:\napp:x:7:app,other\n")
	f.Add("app:x:5:5::/old:/bin/false\r\n", "")
	f.Fuzz(func(t *testing.T, passwd, group string) {
		dir := t.TempDir()
		if err := errors.Join(os.Mkdir(dir+"/etc", 0o700), os.WriteFile(dir+"/etc/passwd", []byte(passwd), 0o600),
			os.WriteFile(dir+"/etc/group", []byte(group), 0o600)); err != nil {
			t.Fatal(err)
		}
		db := account.DB(dir)
		if db.Ensure("app", 1000, "/new", "/bin/sh") != nil {
			return
		}
		// It is an error only if the image's own line for app is damaged.
		user, err := db.Lookup("app", nil)
		if err == nil && (user.Name != "app" || user.Home != "/new") || err != nil && !strings.Contains(passwd+group, "app") {
			t.Errorf("found %+v, error %v", user, err)
		}
		for name, before := range map[string]string{"passwd": passwd, "group": group} {
			after, _ := os.ReadFile(dir + "/etc/" + name)
			for line := range strings.Lines(before) {
				if !strings.Contains(line, "app") && !strings.Contains(string(after), line) {
					t.Errorf("%s has lost %q", name, line)
				}
			}
		}
	})
}
