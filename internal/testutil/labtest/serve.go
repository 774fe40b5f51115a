package labtest

import (
	"context"
	"net"
	"sync"
	"testing"
)

// serve handles connections to the loopback address that it returns, and closes
// each afterwards. It outlasts the clean-ups that are registered later, which may
// need it; then the handlers' context ends, and they are waited for.
func serve(t testing.TB, handle func(context.Context, *net.TCPConn)) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(t, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var handlers sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		handlers.Wait()
	})
	handlers.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			handlers.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() {
					// Closing alone would not end it for a child process that shares it.
					_, _ = conn.CloseRead(), conn.CloseWrite()
				})()
				handle(ctx, conn)
			})
		}
	})
	return listener.Addr().String()
}
