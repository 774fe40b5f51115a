package labtest

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A Fault is what a [Proxy] does to a call.
type Fault string

// The faults. Only a call whose answer is lost reaches the daemon.
const (
	Dropped    Fault = "dropped"
	AnswerLost Fault = "answer lost"
	Stalled    Fault = "stalled"
	Status500  Fault = "500"
)

// ProxyMessage is the message of a [Status500].
const ProxyMessage = "the proxy was told to fail"

// A Proxy stands on loopback in front of a real daemon, and breaks calls.
type Proxy struct {
	// URL is its address, for DOCKER_HOST.
	URL string

	forward *httputil.ReverseProxy
	rule    atomic.Pointer[rule]
	hits    atomic.Int32
	life    context.Context

	mu      sync.Mutex
	streams []*stream
}

type rule struct {
	calls *regexp.Regexp
	fault Fault
}

// NewProxy starts one, for the length of the test, in front of a unix:// URL.
func NewProxy(t testing.TB, daemon string) *Proxy {
	t.Helper()
	socket, local := strings.CutPrefix(daemon, "unix://")
	if !local {
		Unavailable(t, "the test needs a daemon on this host, not "+daemon)
	}
	life, end := context.WithCancel(context.WithoutCancel(t.Context()))
	p := &Proxy{life: life}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	p.forward = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: p.noteStream,
	}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = "tcp://" + server.Listener.Addr().String()
	t.Cleanup(func() {
		end()
		p.BreakStreams(Dropped)
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Break has every call that matches fail from now on. The pattern is for the
// whole of "METHOD /path", with no API version.
func (p *Proxy) Break(pattern string, fault Fault) {
	p.rule.Store(&rule{regexp.MustCompile("^(" + pattern + ")$"), fault})
}

// Mend undoes Break.
func (p *Proxy) Mend() { p.rule.Store(nil) }

// Hits counts the calls that have been broken.
func (p *Proxy) Hits() int { return int(p.hits.Load()) }

var apiVersion = regexp.MustCompile(`^/v[\d.]+`)

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	rule := p.rule.Load()
	if rule == nil || !rule.calls.MatchString(r.Method+" "+apiVersion.ReplaceAllString(r.URL.Path, "")) {
		_ = http.NewResponseController(w).EnableFullDuplex() // a build answers while it reads
		p.forward.ServeHTTP(w, r)
		return
	}
	p.hits.Add(1)
	switch rule.fault {
	case Status500:
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, `{"message": "`+ProxyMessage+`"}`)
		return
	case Stalled:
		<-p.life.Done()
	case AnswerLost:
		out := r.Clone(r.Context())
		out.RequestURI, out.URL.Scheme, out.URL.Host = "", "http", "docker"
		if response, err := p.forward.Transport.RoundTrip(out); err == nil {
			_ = response.Body.Close()
		}
	}
	panic(http.ErrAbortHandler)
}

// BreakStreams drops or stalls the containers' streams that are attached now.
func (p *Proxy) BreakStreams(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.streams {
		if s.stalled.Store(true); fault == Dropped {
			_ = s.Close()
		}
	}
}

func (p *Proxy) noteStream(response *http.Response) error {
	if conn, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		s := &stream{ReadWriteCloser: conn}
		response.Body = s
		p.mu.Lock()
		defer p.mu.Unlock()
		p.streams = append(p.streams, s)
	}
	return nil
}

// A stream is the daemon's end of an attachment. Once stalled, it passes nothing on.
type stream struct {
	io.ReadWriteCloser
	stalled atomic.Bool
}

func (s *stream) Read(b []byte) (int, error) {
	for {
		if n, err := s.ReadWriteCloser.Read(b); err != nil || !s.stalled.Load() {
			return n, err
		}
	}
}

func (s *stream) Write(b []byte) (int, error) {
	if s.stalled.Load() {
		return len(b), nil
	}
	return s.ReadWriteCloser.Write(b)
}
