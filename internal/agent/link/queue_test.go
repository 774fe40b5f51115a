//go:build linux

package link

import (
	"errors"
	"os"
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/mdlayher/netlink/nltest"
	"golang.org/x/sys/unix"
)

func TestAQueueOutlivesARefusalButNotItsSocket(t *testing.T) {
	reads := 0
	conn := nltest.Dial(func([]netlink.Message) ([]netlink.Message, error) {
		reads++
		switch reads {
		case 1:
			return nltest.Error(int(unix.ENOENT), []netlink.Message{{}})
		case 2:
			return nil, os.NewSyscallError("recvmsg", unix.EBADF)
		}
		t.Fatal("it went on reading from a broken socket")
		return nil, nil
	})
	err := (&queue{conn: conn}).receive(func(packet) {})
	if !errors.Is(err, unix.EBADF) {
		t.Errorf("got %v, want the socket's error", err)
	}
}
