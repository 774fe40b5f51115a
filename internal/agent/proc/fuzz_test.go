//go:build linux

package proc

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// A process chooses its own name, which must not pass for the fields after it.
func FuzzStat(f *testing.F) {
	f.Add("a) Z 9 (\n", uint16(5))
	f.Fuzz(func(t *testing.T, name string, tag uint16) {
		dir := t.TempDir()
		stat := fmt.Sprintf("7 (%s) S 1 7 3%s 99 0\n", name, strings.Repeat(" 0", statStarted-statSession-1))
		limits := fmt.Sprintf("Max open files 1024 4096 files\nMax file locks   %d   unlimited   locks\n", tagBase+int64(tag))
		if err := errors.Join(os.WriteFile(dir+"/stat", []byte(stat), 0o600), os.WriteFile(dir+"/limits", []byte(limits), 0o600)); err != nil {
			t.Fatal(err)
		}
		comm, fields, ok := readStat(dir)
		if !ok || comm != name || fields[statState]+fields[statParent]+fields[statSession]+fields[statStarted] != "S1399" ||
			readTag(dir) != Tag(tag) {
			t.Errorf("read %q, %q and the tag %d", comm, fields, readTag(dir))
		}
	})
}

func FuzzSignal(f *testing.F) {
	for _, seed := range []string{"sigterm", "15", "RTMIN+3", "RTMAX+1", "-9", "4294967305"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if signal := ParseSignal(name); signal < 0 || signal > 64 {
			t.Errorf("%q is taken as %d, which is no signal", name, signal)
		}
	})
}
