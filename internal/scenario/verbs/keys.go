package scenarios

import (
	"context"
	"strings"

	"github.com/twomachine/twomachine/internal/text/keys"
)

func parsePress(a *args) action {
	name := a.jobForInput()
	var pressed []string
	for first := true; first || len(a.words) > 0; first = false {
		key, at, ok := a.name("KEY")
		if _, known := keys.Encode(key, false); ok && !known {
			a.report(at, keys.Suggest(key), "unknown key %s", quote(key))
		}
		pressed = append(pressed, key)
	}
	return do(func(ctx context.Context, p *play) error {
		for _, key := range pressed {
			if err := p.jobs[name].press(ctx, key); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j *job) press(ctx context.Context, key string) error {
	if j.terminal != nil {
		return j.terminal.Press(ctx, key)
	}
	// For a pipe, it does the two things that a terminal would.
	text, _ := keys.Encode(key, false)
	if text == "\x04" {
		return j.input.Close()
	}
	return j.send(ctx, strings.ReplaceAll(text, "\r", "\n"))
}
