package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type chatOptions struct {
	target        target
	session       string
	once          string
	persistent    bool
	redialTimeout time.Duration
}

func parseChat(args []string) (chatOptions, error) {
	var opts chatOptions
	flags := flag.NewFlagSet("chat", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	host := flags.String("host", "", "")
	flags.StringVar(&opts.session, "session", "", "")
	flags.Func("once", "", func(text string) error {
		opts.once = text
		if strings.TrimSpace(text) == "" {
			return errors.New("the message is empty")
		}
		return nil
	})
	flags.BoolVar(&opts.persistent, "persistent", false, "")
	flags.Func("patience", "", func(text string) (err error) {
		opts.redialTimeout, err = time.ParseDuration(text)
		if err != nil || opts.redialTimeout <= 0 {
			return errors.New("want a time above zero, such as 90s")
		}
		return nil
	})
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return opts, err
	case err != nil:
		return opts, usageError(err.Error())
	case flags.NArg() > 0:
		return opts, usageError(fmt.Sprintf("unexpected argument %q; a message goes after --once", flags.Arg(0)))
	case opts.redialTimeout == 0:
		opts.redialTimeout = 30 * time.Second
	case !opts.persistent:
		return opts, usageError("--patience needs --persistent: a one-shot engine ends with its link")
	}
	opts.target, err = parseTarget(*host)
	return opts, err
}

// chat is the surface.
func chat(args []string, con console) error {
	opts, err := parseChat(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal exits without saying bye to the engine

	// The screen opens after the handshake, in which ssh may want the terminal.
	out := &display{view: newLineView(con)}
	c := newClient(opts, out)
	defer c.close()
	err = c.connect(ctx)
	switch {
	case err != nil:
	case opts.once != "":
		c.introduce()
		err = c.say(ctx, opts.once)
	case isTerminal(con.in) && isTerminal(con.out):
		err = chatOnScreen(ctx, c, terminal{in: con.in.(*os.File), out: con.out.(*os.File)})
	default:
		c.introduce()
		err = chatByLine(ctx, c, con.in)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// submit acts on one line of a chat. If that fails and the chat can go on, it
// tells the user and returns false. An error ends the chat.
func submit(ctx context.Context, c *client, line string) (ok bool, err error) {
	if path, found := strings.CutPrefix(line+" ", "/attach "); found {
		var a *attachment
		if a, err = loadAttachment(strings.TrimSpace(path)); err != nil {
			c.out.note("cannot attach: " + err.Error())
			return false, nil
		}
		err = c.attach(ctx, a)
	} else {
		err = c.say(ctx, line)
	}
	if _, refused := errors.AsType[*engineError](err); refused {
		c.out.note(err.Error())
		return false, nil
	}
	return err == nil, err
}
