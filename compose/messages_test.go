package compose_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"

	"github.com/twomachine/twomachine/compose"
)

var update = flag.Bool("update", false, "rewrite the expected messages in testdata")

// TestMessages loads each archive in testdata/messages. The archive's last file, named "refused" or "warned", holds the
// exact messages that Load must give.
func TestMessages(t *testing.T) {
	names, err := filepath.Glob("testdata/messages/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no archives: %v", err)
	}
	logged := logtest.NewGlobal()
	t.Cleanup(func() { logrus.StandardLogger().ReplaceHooks(logrus.LevelHooks{}) })
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			input, _, _ := strings.Cut(string(archive), "-- refused --\n")
			input, _, _ = strings.Cut(input, "-- warned --\n")
			var got string // a subtest of its own, so that the working folder comes back
			t.Run("load", func(t *testing.T) { got = messages(t, input) })
			if *update {
				write(t, name, input+got)
			} else if want := string(archive[len(input):]); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
			for _, entry := range logged.AllEntries() {
				t.Errorf("Load wrote to the global logger: %s", entry.Message)
			}
			logged.Reset()
		})
	}
}

func messages(t *testing.T, archive string) string {
	t.Chdir(unpack(t, archive))
	got, err := compose.Load(t.Context(), compose.Options{Dir: "."})
	if err != nil {
		checkComplete(t, problemsOf(t, err))
		return "-- refused --\n" + err.Error() + "\n"
	}
	checkComplete(t, got.Warnings)
	return "-- warned --\n" + got.Warnings.Error() + "\n"
}
