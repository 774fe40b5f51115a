package main

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// A peer plays the surface, line by line.
type peer struct {
	t *testing.T
	net.Conn
	lines *bufio.Scanner
}

func newPeer(t *testing.T, conn net.Conn) *peer {
	t.Cleanup(func() { conn.Close() })
	return &peer{t, conn, bufio.NewScanner(conn)}
}

// exchange sends a line, and wants one in answer for each of the texts.
func (p *peer) exchange(send string, want ...string) {
	p.t.Helper()
	fmt.Fprintln(p, send)
	for _, text := range want {
		p.lines.Scan()
		wantText(p.t, p.lines.Text(), text)
	}
}

func (r *rig) worker() *worker {
	return &worker{engine: &engine{home: r.home, model: model{baseURL: r.modelURL, key: testKey}}}
}

const sayHello = `{"hello": {"version": 2}}`

func TestWorkerRefusesWhatBreaksTheProtocol(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	near, far := net.Pipe()
	served := make(chan error, 1)
	go func() { served <- r.worker().serve(t.Context(), far, far) }()
	p := newPeer(t, near)
	p.exchange(`{"hello": {"version": 9}}`, "the surface speaks protocol 9 and the engine 2")
	p.exchange(`{"task": {"number": 1, "say": "hi"}}`, "expected one hello, and then tasks")
	p.exchange(sayHello, `{"welcome":`)
	p.exchange(sayHello, "expected one hello, and then tasks")
	p.exchange(`{"task": {"number": 2, "say": "hi"}}`, "expected task 1, not 2")
	p.exchange(`{"task": {"number": 1, "say": "PROBE-ECHO"}}`, "STUB-REPLY", "PROBE-ECHO", "done")
	p.exchange(`{"task": {"number": 1, "seen": 4}}`, "has seen 4 events of task 1, which has had 3")
	p.exchange(`{"task": {"number": 1, "seen": -1}}`, "has seen -1 events")
	p.exchange("hello?")
	wantText(t, fmt.Sprint(<-served), "reading from the surface: invalid character 'h'")
	r.wantRequests(1)
}

// keep serves a worker on loopback. It returns a function that dials the worker, and a channel for the worker's exit.
func (r *rig) keep(linger time.Duration) (dial func() *peer, ended <-chan error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	end := make(chan error, 1)
	go func() { end <- r.worker().serveAll(r.t.Context(), listener, linger) }()
	return func() *peer {
		conn, err := net.Dial("tcp", listener.Addr().String())
		must(r.t, err)
		p := newPeer(r.t, conn)
		p.exchange(sayHello, `{"welcome":`)
		return p
	}, end
}

func TestANewLinkReplacesOneThatSeemsAlive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.model.Hold()
	dial, ended := r.keep(time.Hour)
	old := dial()
	old.exchange(`{"task": {"number": 1, "say": "PROBE-ECHO"}}`, "STUB-REPLY")
	fresh := dial()
	if old.lines.Scan() {
		t.Errorf("the old link got %s, want its end", old.lines.Text())
	}
	r.model.Release()
	fresh.exchange(`{"task": {"number": 1, "seen": 1, "say": "PROBE-ECHO"}}`, `{"text":"PROBE-ECHO"}`, "done")
	fresh.exchange(`{"bye": true}`)
	must(t, <-ended)
	r.wantRequests(1)
}

func TestAnAbandonedEngineEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.model.Hold()
	dial, ended := r.keep(time.Millisecond)
	p := dial()
	p.exchange(`{"task": {"number": 1, "say": "PROBE-ECHO"}}`, "STUB-REPLY")
	must(t, p.Close())
	must(t, <-ended)
}

func TestAnEngineIsNotNamedByAPath(t *testing.T) {
	t.Chdir(t.TempDir()) // so that the relay's change of folder is undone
	var out strings.Builder
	in := strings.NewReader(`{"hello": {"version": 2, "persistent": true, "resume": "../other"}}` + "\n")
	must(t, (&engine{home: t.TempDir()}).answer(in, &out))
	wantText(t, out.String(), "is not the name of an engine")
}
