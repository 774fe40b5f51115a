package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/twomachine/twomachine/internal/control"
	"github.com/twomachine/twomachine/internal/text/screen"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// attach runs a command in a lab on this process's streams, and returns its
// exit status.
func attach(cmd *cobra.Command, lab *control.Client, command control.Command, onTerminal bool) (int, error) {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if onTerminal {
		resized := make(chan os.Signal, 1)
		signal.Notify(resized, syscall.SIGWINCH)
		defer signal.Stop(resized)
		command.Terminal = terminalSize()
		go followSize(ctx, lab, resized)
	}
	if onTerminal && isTerminal(os.Stdin) {
		before, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return 0, err
		}
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }() // it fails only if the terminal has gone
		// Output to a closed pipe must be an error, since death would leave the terminal raw.
		broken := make(chan os.Signal, 1)
		signal.Notify(broken, syscall.SIGPIPE)
		defer signal.Stop(broken)
	}
	return lab.Exec(ctx, command, &input{done: ctx.Done()}, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func followSize(ctx context.Context, lab *control.Client, resized <-chan os.Signal) {
	for {
		select {
		case <-resized:
			_ = lab.Resize(ctx, terminalSize()) // the command may just have ended
		case <-ctx.Done():
			return
		}
	}
}

func terminalSize() control.Size {
	for _, f := range []*os.File{os.Stdin, os.Stdout} {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && min(columns, rows) > 0 {
			return control.Size{Columns: min(columns, screen.MaxSide), Rows: min(rows, screen.MaxSide)}
		}
	}
	return control.Size{Columns: 80, Rows: 24}
}

type chunk struct {
	data []byte
	err  error
}

// stdinChunks is the one reader of standard input. A read cannot be called off,
// so what it brings after one command has ended must be kept for the next.
var stdinChunks = sync.OnceValue(func() <-chan chunk {
	chunks := make(chan chunk)
	go func() {
		buf := make([]byte, 32<<10)
		for {
			n, err := os.Stdin.Read(buf)
			chunks <- chunk{append([]byte(nil), buf[:n]...), err}
		}
	}()
	return chunks
})

// An input reads standard input until done is closed.
type input struct {
	done <-chan struct{}
	chunk
}

func (in *input) Read(p []byte) (int, error) {
	if len(in.data) == 0 && in.err == nil {
		select {
		case in.chunk = <-stdinChunks():
		case <-in.done:
			in.err = io.EOF
		}
	}
	n := copy(p, in.data)
	if in.data = in.data[n:]; len(in.data) > 0 {
		return n, nil
	}
	return n, in.err
}
