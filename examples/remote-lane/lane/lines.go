package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// chatByLine submits each line of input. It goes on after one that fails, and
// reports their number at the end.
func chatByLine(ctx context.Context, c *client, in io.Reader) error {
	input := bufio.NewReader(in)
	lines := readEach(ctx, func() (string, error) { return input.ReadString('\n') })
	failed := 0
	for {
		var line reading[string]
		select {
		case line = <-lines:
		case <-ctx.Done():
			return ctx.Err()
		}
		if text := strings.TrimSpace(line.value); text != "" {
			if ok, err := submit(ctx, c, text); err != nil {
				return err
			} else if !ok {
				failed++
			}
		}
		switch {
		case line.err == nil:
		case !errors.Is(line.err, io.EOF):
			return line.err
		case failed > 0:
			return fmt.Errorf("%d of the lines of input failed", failed)
		default:
			return nil
		}
	}
}

// A lineView prints replies to stdout and all else to stderr. A program that
// reads stdout gets the replies as they are, and a terminal gets them printable.
type lineView struct {
	con        console
	onTerminal bool
	midLine    bool
}

func newLineView(con console) *lineView {
	return &lineView{con: con, onTerminal: isTerminal(con.out)}
}

func (v *lineView) reply(piece string) {
	if v.onTerminal {
		piece = printable(piece)
	}
	fmt.Fprint(v.con.out, piece)
	v.midLine = !strings.HasSuffix(piece, "\n")
}

func (v *lineView) endReply() {
	if v.midLine {
		fmt.Fprintln(v.con.out)
		v.midLine = false
	}
}

func (v *lineView) note(text string) {
	if v.onTerminal {
		v.endReply() // the two streams share the cursor
	}
	fmt.Fprintln(v.con.err, "lane:", printableLine(text))
}
