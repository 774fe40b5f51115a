package wire_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

func TestAnOfferCarriesARequestOfAnySize(t *testing.T) {
	conn, _ := connect(t, func(_ context.Context, req string, data io.ReadWriter) (string, error) {
		_, err := io.Copy(data, io.MultiReader(strings.NewReader(req), data))
		return "", err
	})
	for _, size := range []int{1, 16 << 10, 1 << 20} {
		req := strings.Repeat("r", size)
		ch, requests, err := wire.Offer(conn, string(method), req)
		must(t, err)
		go ssh.DiscardRequests(requests)
		_, err = io.WriteString(ch, "data")
		must(t, err)
		must(t, ch.CloseWrite())
		if got, err := io.ReadAll(ch); err != nil || string(got) != req+"data" {
			t.Errorf("a request of %d bytes and 4 of data came back as %d, error %v", size, len(got), err)
		}
	}
}
