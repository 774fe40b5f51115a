package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// silenceLimit is how long the daemon may keep a call waiting with no byte
// taken or given. A call that moves bulk data may take any time in all.
const silenceLimit = 2 * time.Minute

// The calls that download layers, of which the daemon fetches only a few at once.
const pullCall, buildCall = "POST /images/create", "POST /build"

// A brokenCall got no whole answer, so it says nothing of what was asked.
type brokenCall struct {
	host, what string
	// cause is set if it was the caller's time that ran out.
	cause error
}

func (e *brokenCall) Error() string { return "the daemon at " + e.host + " " + e.what }

func (e *brokenCall) Unwrap() error { return e.cause }

func isBroken(err error) bool { return errors.As(err, new(*brokenCall)) }

func (c *Client) silent(call string) error {
	return &brokenCall{host: c.Endpoint.Host, what: fmt.Sprintf("gave no answer to %s for %v", call, c.patience)}
}

// unlessDropped returns err, unless it is how a connection that was cut shows.
func (c *Client) unlessDropped(err error, call string) error {
	for _, symptom := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, symptom) {
			return &brokenCall{host: c.Endpoint.Host, what: "dropped the connection during " + call}
		}
	}
	return err
}

// failed says what was being done when a call failed. It returns nil for nil.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, plain(err))
}

// plain drops the wrapping that the client gives a broken call.
func plain(err error) error {
	if broken, ok := errors.AsType[*brokenCall](err); ok {
		return broken
	}
	return err
}

// bounded holds every call to the client's patience, and words those that break.
type bounded struct {
	client *Client
	next   http.RoundTripper
}

var versionPrefix = regexp.MustCompile(`^.*?/v\d+\.\d+/`)

func (b bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	call := &boundedCall{client: b.client, name: r.Method + " " + versionPrefix.ReplaceAllString(r.URL.Path, "/"), ctx: ctx, cancel: cancel}
	call.mu.Lock()
	call.clock = time.AfterFunc(b.client.patience, call.expire)
	call.mu.Unlock()
	if r.URL.Query().Get("remote") != "" { // a build's context is cloned in silence
		call.clock.Stop()
	}
	r = r.Clone(ctx)
	if r.Body != nil && r.Body != http.NoBody && r.GetBody == nil {
		r.Body = &upload{r.Body, call}
	}
	response, err := b.next.RoundTrip(r)
	if call.settle(); err != nil {
		defer cancel(nil)
		return nil, call.word(err)
	}
	// A container runs, and a step of a build may, for any time with nothing to say.
	open := strings.HasSuffix(call.name, "/wait") || call.name == buildCall
	response.Body = &answer{response.Body, call, open && response.StatusCode == http.StatusOK}
	return response, nil
}

type boundedCall struct {
	client *Client
	name   string
	ctx    context.Context
	cancel context.CancelCauseFunc
	clock  *time.Timer

	mu sync.Mutex
	// answered is set once the answer has begun, which may be before the upload ends.
	answered bool
	// ours is a failure to make the upload.
	ours error
}

// expire ends the call, unless it is a pull that may be waiting for its turn.
func (c *boundedCall) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.client.lastDownload.Load(); last != nil && c.name == pullCall && c.ctx.Err() == nil {
		if left := c.client.patience - time.Since(*last); left > 0 {
			c.clock.Reset(left)
			return
		}
	}
	c.cancel(c.client.silent(c.name))
}

func (c *boundedCall) settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered = true
	c.clock.Stop()
}

// whileAsking does work unless the answer has begun.
func (c *boundedCall) whileAsking(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered {
		work()
	}
}

func (c *boundedCall) word(err error) error {
	switch cause := context.Cause(c.ctx); {
	case isBroken(cause):
		return cause
	case errors.Is(c.ctx.Err(), context.DeadlineExceeded):
		return &brokenCall{c.client.Endpoint.Host, "gave no answer to " + c.name + " in time", cause}
	case cause != nil || c.ours != nil:
		return err
	}
	return c.client.unlessDropped(err, c.name)
}

// An upload stops the clock while it is we who keep the call waiting.
type upload struct {
	io.ReadCloser
	call *boundedCall
}

func (u *upload) Read(p []byte) (int, error) {
	u.call.whileAsking(func() { u.call.clock.Stop() })
	n, err := u.ReadCloser.Read(p)
	u.call.whileAsking(func() {
		if u.call.clock.Reset(u.call.client.patience); err != nil && err != io.EOF {
			u.call.ours = err
		}
	})
	return n, err
}

type answer struct {
	io.ReadCloser
	call      *boundedCall
	unbounded bool
}

func (a *answer) Read(p []byte) (int, error) {
	if !a.unbounded {
		a.call.clock.Reset(a.call.client.patience)
		defer a.call.clock.Stop()
	}
	n, err := a.ReadCloser.Read(p)
	if n > 0 && (a.call.name == pullCall || a.call.name == buildCall) {
		a.call.client.lastDownload.Store(new(time.Now()))
	}
	if err != nil && err != io.EOF { //nolint:errorlint // as io.Reader has it
		err = a.call.word(err)
	}
	return n, err
}

func (a *answer) Close() error {
	defer a.call.cancel(nil)
	return a.ReadCloser.Close()
}
