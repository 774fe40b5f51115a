package wire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

const method wire.Method[string, string] = "test"

// stdio is one end of a pair of pipes, as a container's attached stream is.
type stdio struct {
	io.ReadCloser
	io.WriteCloser
}

func (s stdio) Close() error { return errors.Join(s.ReadCloser.Close(), s.WriteCloser.Close()) }

// connect serves method with f. It returns the host's connection, and the
// agent's end of the stream.
func connect(t *testing.T, f func(context.Context, string, io.ReadWriter) (string, error)) (ssh.Conn, io.Closer) {
	t.Helper()
	hostIn, agentOut, err := os.Pipe()
	must(t, err)
	agentIn, hostOut, err := os.Pipe()
	must(t, err)
	handlers, agent := wire.Handlers{}, stdio{agentIn, agentOut}
	method.HandleStream(handlers, f)
	connected, served := make(chan struct{}), make(chan error, 1)
	go func() { served <- wire.Serve(agent, handlers, func() { close(connected) }) }()
	conn, err := wire.Dial(stdio{hostIn, hostOut})
	must(t, err)
	<-connected
	t.Cleanup(func() {
		conn.Close()
		must(t, <-served)
	})
	return conn, agent
}

// patient turns a call that hangs into a failure.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func echo(_ context.Context, req string, data io.ReadWriter) (string, error) {
	n, err := io.Copy(data, data)
	return fmt.Sprint(req, " ", n), err
}

func wantAgentError(t *testing.T, err error, text string) {
	t.Helper()
	if got, ok := errors.AsType[*wire.Error](err); !ok || got.Message != text {
		t.Errorf("got %#v, want a wire.Error that says %q", err, text)
	}
}

func TestCallsRunTogetherAndKeepTheirData(t *testing.T) {
	sizes := []int{0, 1, 32 << 10, 5 << 20} // the last is more than a channel's window
	var arrived, calls sync.WaitGroup
	arrived.Add(len(sizes))
	conn, _ := connect(t, func(ctx context.Context, req string, data io.ReadWriter) (string, error) {
		arrived.Done()
		arrived.Wait()
		return echo(ctx, req, data)
	})
	ctx := patient(t)
	for i, size := range sizes {
		calls.Go(func() {
			sent := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent) // never fails
			var back bytes.Buffer
			got, err := method.Stream(ctx, conn, "\xff", bytes.NewReader(sent), &back)
			if err != nil || got != fmt.Sprint("\xff ", size) || !bytes.Equal(back.Bytes(), sent) {
				t.Errorf("sent %d bytes; got %q, %v and %d bytes", size, got, err, back.Len())
			}
		})
	}
	calls.Wait()
}

func TestNoInputIsEmptyInput(t *testing.T) {
	conn, _ := connect(t, echo)
	if got, err := method.Call(patient(t), conn, "read"); err != nil || got != "read 0" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheAgentsErrorArrivesWithInputUnread(t *testing.T) {
	conn, _ := connect(t, func(_ context.Context, name string, _ io.ReadWriter) (string, error) {
		return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	})
	_, err := method.Stream(patient(t), conn, "/a", rand.NewChaCha8([32]byte{}), io.Discard)
	wantAgentError(t, err, "/a: file does not exist")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
}

func TestInputThatFailsFailsTheCall(t *testing.T) {
	conn, _ := connect(t, echo)
	in := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("bad disk")))
	_, err := method.Stream(patient(t), conn, "", in, io.Discard)
	wantAgentError(t, err, "bad disk")
}

func TestOutputThatFailsFailsTheCall(t *testing.T) {
	conn, _ := connect(t, echo)
	reader, out := io.Pipe()
	reader.CloseWithError(errors.New("disk full"))
	_, err := method.Stream(patient(t), conn, "", rand.NewChaCha8([32]byte{}), out)
	wantAgentError(t, err, "disk full")
}

func TestUnknownMethod(t *testing.T) {
	conn, _ := connect(t, echo)
	if _, err := wire.Pause.Call(patient(t), conn, true); !strings.Contains(fmt.Sprint(err), "this machine does not serve pause") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingReachesTheAgent(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, noticed := errors.New("the step timed out"), make(chan struct{})
	conn, _ := connect(t, func(ctx context.Context, _ string, _ io.ReadWriter) (string, error) {
		cancel(cause)
		<-ctx.Done()
		close(noticed)
		return "", ctx.Err()
	})
	for range 2 { // the second must not reach the handler
		if _, err := method.Call(ctx, conn, ""); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
	select {
	case <-noticed:
	case <-patient(t).Done():
		t.Error("the handler's context did not end")
	}
}

func TestALostAgentIsNotAnAgentsError(t *testing.T) {
	stream := make(chan io.Closer, 1)
	conn, agent := connect(t, func(context.Context, string, io.ReadWriter) (string, error) { return "", (<-stream).Close() })
	stream <- agent
	if _, err := method.Call(patient(t), conn, ""); !errors.Is(err, io.EOF) {
		t.Errorf("got %#v, want EOF", err)
	}
}
