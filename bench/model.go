package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twomachine/twomachine/stub"
)

// A modelLoad is one streamed request, sent again and again.
type modelLoad struct {
	name, path, body string
	// requests is how many a trial sends.
	requests int
	// rate bounds our rate over the bare handler's. For a large request, which
	// that handler never parses, it only guards against a collapse.
	rate target
}

func modelLoads() []modelLoad {
	const ask = `{"role": "user", "content": "PROBE-ECHO hello"}`
	// An agent's history: 100 KB of source code, in fifty messages.
	code := strings.Repeat(`\tif err := step(\"name\"); err != nil {\n`, 48)
	history := strings.Repeat(`{"role": "user", "content": "`+code+`"}, {"role": "assistant", "content": "`+code+`"}, `, 25)
	var loads []modelLoad
	for _, d := range []struct{ name, path, member string }{
		{"Chat Completions", "/v1/chat/completions", "messages"}, {"Responses", "/v1/responses", "input"},
		{"Messages", "/v1/messages", "messages"},
	} {
		body := func(messages string) string {
			return fmt.Sprintf(`{"model": "m", "stream": true, %q: [%s]}`, d.member, messages)
		}
		loads = append(loads,
			modelLoad{name: d.name + ", small", path: d.path, body: body(ask), requests: 4000, rate: target{atLeast: 0.5}},
			modelLoad{name: d.name + ", 100 KB", path: d.path, body: body(history + ask), requests: 400, rate: target{atLeast: 0.025}})
	}
	return loads
}

// modelSpeed compares the scripted model with a handler that does nothing but
// read the request and write the model's answer to it.
func modelSpeed(ctx context.Context, b *bench) ([]row, error) {
	var rows []row
	for _, load := range modelLoads() {
		progress(" %s", load.name)
		ours := func() http.Handler { return stub.New(stub.Options{}) }
		samples, err := interleave(ctx, b.rounds,
			load.on(ours, load.perSecond), load.on(load.bare, load.perSecond), load.on(ours, load.firstByte), load.on(load.bare, load.firstByte))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", load.name, err)
		}
		const bare = "bare `net/http`"
		rows = append(rows,
			row{work: load.name + ": rate", unit: "req/s", ours: samples[0], peer: &peer{bare, samples[1]}, target: load.rate},
			row{work: load.name + ": first byte", unit: "µs", ours: samples[2], peer: &peer{bare, samples[3]},
				target: target{atMost: 1 / load.rate.atLeast}})
	}
	return rows, nil
}

func (l modelLoad) bare() http.Handler {
	answer := httptest.NewRecorder()
	stub.New(stub.Options{}).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, l.path, strings.NewReader(l.body)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the client reports what goes wrong
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		_, _ = w.Write(answer.Body.Bytes())
	})
}

const modelClients = 8

// on makes a trial that measures a new server on loopback.
func (l modelLoad) on(handler func() http.Handler, measure func(context.Context, *httptest.Server) (float64, error)) trial {
	return func(ctx context.Context) (float64, error) {
		server := httptest.NewServer(handler())
		defer server.Close()
		server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = modelClients
		return measure(ctx, server)
	}
}

func (l modelLoad) perSecond(ctx context.Context, server *httptest.Server) (float64, error) {
	clients, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for range modelClients {
		clients.Go(func() error {
			_, err := l.send(ctx, server, l.requests/modelClients)
			return err
		})
	}
	err := clients.Wait()
	return float64(l.requests) / time.Since(began).Seconds(), err
}

// firstByte is the median for one client alone.
func (l modelLoad) firstByte(ctx context.Context, server *httptest.Server) (float64, error) {
	waits, err := l.send(ctx, server, l.requests/4)
	if err != nil {
		return 0, err
	}
	return waits.median(), nil
}

// send makes n requests in turn and checks their answers. It returns the
// microseconds from the start of each to the first byte of its answer's body.
func (l modelLoad) send(ctx context.Context, server *httptest.Server, n int) (sample, error) {
	var waits sample
	var answer bytes.Buffer
	for range n {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+l.path, strings.NewReader(l.body))
		if err != nil {
			return nil, err
		}
		answer.Reset()
		began := time.Now()
		res, err := server.Client().Do(req)
		if err != nil {
			return nil, err
		}
		if _, err = io.CopyN(&answer, res.Body, 1); err == nil {
			waits = append(waits, milliseconds(began)*1000)
			_, err = answer.ReadFrom(res.Body)
		}
		res.Body.Close()
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(answer.Bytes(), []byte("PROBE-ECHO hello")) {
			return nil, fmt.Errorf("status %d, with no echo: %s", res.StatusCode, &answer)
		}
	}
	return waits, nil
}
