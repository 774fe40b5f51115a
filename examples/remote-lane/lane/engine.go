package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// An engine is the half of lane that does the work, with this machine's settings.
type engine struct {
	home string
	// workspace is for a surface that names none. Empty means the home.
	workspace string
	model     model
}

func engineFromEnv() *engine {
	return &engine{
		home:      os.Getenv("HOME"),
		workspace: os.Getenv("LANE_WORKSPACE"),
		model: model{
			baseURL: cmp.Or(os.Getenv("OPENROUTER_BASE_URL"), "https://openrouter.ai/api/v1"),
			key:     os.Getenv("OPENROUTER_API_KEY"),
			name:    cmp.Or(os.Getenv("LANE_MODEL"), "openrouter/auto"),
		},
	}
}

// answer implements "lane engine", the remote end of one link. It does the work itself and stops when the link ends,
// unless the hello asks for a persistent engine.
func (e *engine) answer(in io.Reader, out io.Writer) error {
	fmt.Fprintln(out) // ends any line that a login script left open
	rest := bufio.NewReader(in)
	line, _ := rest.ReadBytes('\n') // the next reader gets the same error
	in = io.MultiReader(bytes.NewReader(line), rest)

	var first request
	if json.Unmarshal(line, &first) == nil && first.Hello != nil && first.Hello.Persistent {
		return e.relay(first.Hello, in, out)
	}
	ctx, stop := untilSignalled()
	defer stop()
	w := &worker{engine: e}
	defer w.stop()
	return w.serve(ctx, in, out)
}

// untilSignalled returns a context that a signal cancels, which also ends the tools. SIGPIPE is caught, so that a write
// to a dead link fails without ending the process. It is not ignored, because the tools would inherit that.
func untilSignalled() (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// admit checks what every hello needs, whichever process is to serve it.
func (e *engine) admit(h *hello) error {
	switch {
	case h.Version != protocolVersion:
		return errors.New(versionMismatch(h.Version, protocolVersion))
	case !filepath.IsAbs(e.home):
		return errors.New("HOME is not set to an absolute path")
	}
	return nil
}

// open checks a hello against this machine. A refusal leaves no journal.
func (e *engine) open(h *hello) (*conversation, error) {
	if err := e.admit(h); err != nil {
		return nil, err
	}
	if e.model.key == "" {
		return nil, errors.New("OPENROUTER_API_KEY is not set; the key belongs on the engine")
	}
	workspace := resolve(cmp.Or(string(h.Workspace), e.workspace), e.home, e.home)
	switch info, err := os.Stat(workspace); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the workspace %s does not exist", workspace)
	case err != nil:
		return nil, fmt.Errorf("the workspace cannot be used: %w", err)
	case !info.IsDir():
		return nil, fmt.Errorf("the workspace %s is not a folder", workspace)
	}
	j, err := openJournal(resolve(cmp.Or(string(h.Session), newSession()), e.home, e.home))
	if err != nil {
		return nil, err
	}
	return &conversation{model: e.model, tools: toolbox{home: e.home, workspace: workspace}, journal: j}, nil
}

func newSession() string {
	return fmt.Sprintf("~/.lane/sessions/%s-%s.jsonl", time.Now().UTC().Format("20060102-150405"), rand.Text()[:6])
}

// resolve makes a path absolute: "~" is home, and a relative one starts at dir.
func resolve(path, home, dir string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
