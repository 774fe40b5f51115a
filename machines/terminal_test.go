package machines_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

func TestAProgramOfTheHostDrawsOnAnImageWithNoTerminfo(t *testing.T) {
	t.Parallel()
	labtest.Program(t, "tmux")
	lab := start(t, plan(t, "services: {surface: {image: BUSYBOX, network_mode: none, x-twomachine: {programs: tmux}}}"))
	term, err := lab.Machine("surface").Terminal(t.Context(), machines.Command{Line: "tmux new-session -s work 'echo 世界; cat'"})
	must(t, err)
	must(t, errors.Join(term.Expect(t.Context(), "[work]"), term.Expect(t.Context(), "世界")))
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	ctx, surface := t.Context(), start(t, plan(t, "services: {surface: {network_mode: none}}")).Machine("surface")
	var printed strings.Builder
	term, err := surface.Terminal(ctx, machines.Command{
		Line:   `trap 'stty size' WINCH; printf '\033[1m%s\033[m\n' "$TERM $(stty size)"; until read line; do :; done; echo "got $line"; exit 3`,
		Stdout: &printed,
	})
	must(t, err)
	must(t, term.Expect(ctx, "xterm-256color 24 80"))
	must(t, errors.Join(term.Resize(ctx, 100, 30), term.Expect(ctx, "30 100")))
	expired, cancel := context.WithCancel(ctx)
	cancel()
	fails(t, term.Expect(expired, "absent"), `waiting for "absent" on surface`, "\n| xterm-256color 24 80\n| 30 100")
	fails(t, term.Press(ctx, "entr"), "did you mean enter?")
	fails(t, term.Resize(ctx, 0, 30), "cannot be 0x30")

	must(t, errors.Join(term.Type(ctx, "aé"), term.Press(ctx, "backspace", "b", "enter")))
	fails(t, term.Expect(ctx, "absent"), "exited with status 3", "got ab")
	fails(t, term.Type(ctx, "late"), "the job has ended")
	if s := term.Screen(); len(s) != 30 || len(s[0]) != 100 || !strings.HasPrefix(printed.String(), "xterm-256color 24 80\n30 100\n") {
		t.Errorf("the screen is %q, and the text %q", s, printed.String())
	}
}
