package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func roundTrip[T any](t *testing.T, want T) {
	t.Helper()
	var b bytes.Buffer
	must(t, wire.Write(&b, want))
	b.WriteString("data")
	got, err := wire.Read[T](&b)
	if err != nil || !reflect.DeepEqual(got, want) || b.String() != "data" {
		t.Errorf("got %+v, %v, leaving %q; want %+v, leaving the data", got, err, &b, want)
	}
}

func TestMessagesCarryAnyBytes(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	word := func() string {
		b := make([]byte, random.Intn(300))
		random.Read(b)
		return string(b)
	}
	for range 100 {
		roundTrip(t, wire.Exec{ID: random.Int(), Line: word(), Args: []string{word(), "", word()}, Root: random.Intn(2) == 0})
	}
}

func TestEveryKindOfMessageEncodes(t *testing.T) {
	roundTrip(t, wire.None(false))
	roundTrip(t, "")
	roundTrip(t, []bool{false, true})
	roundTrip(t, []wire.Process(nil))
	roundTrip(t, wire.Selection{})
	roundTrip(t, wire.SetupRequest{Files: []wire.File{{Data: []byte{0}, Mode: 0o600}}, Server: &wire.SSHServer{HostKeySeed: []byte{1}}})
	roundTrip(t, wire.HealthCheck{Task: wire.Task{Umask: -1}, Timeout: 1})
	roundTrip(t, []wire.Entry{{Path: ".", Mode: fs.ModeDir}})
	roundTrip(t, []wire.Process{{PID: 1, Names: []string{"sh"}}})
}

func TestBrokenMessages(t *testing.T) {
	var b bytes.Buffer
	must(t, wire.Write(&b, "hello"))
	for size := range b.Len() {
		want := io.ErrUnexpectedEOF
		if size == 0 {
			want = io.EOF
		}
		if _, err := wire.Read[string](bytes.NewReader(b.Bytes()[:size])); !errors.Is(err, want) {
			t.Errorf("cut at %d: %v, want %v", size, err, want)
		}
	}
	_, err := wire.Read[string](strings.NewReader("\x10\x00\x00\x01"))
	if want := "a message of 268435457 bytes is too large"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAsError(t *testing.T) {
	if got := wire.AsError(nil); got != nil {
		t.Errorf("nil became %v", got)
	}
	for cause, missing := range map[syscall.Errno]bool{syscall.ENOENT: true, syscall.ENOTDIR: true, syscall.EACCES: false} {
		err := &fs.PathError{Op: "open", Path: "/a", Err: cause}
		if got := wire.AsError(err); got.Error() != err.Error() || errors.Is(got, fs.ErrNotExist) != missing {
			t.Errorf("%v became %+v", err, *got)
		}
	}
}
