package control

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// A servedLab is a lab, and the triggers that clients have set in it.
type servedLab struct {
	lab    *machines.Lab
	plan   *topology.Topology
	daemon string

	mu       sync.Mutex
	triggers []*trigger
}

// A trigger is a fault that a client has set for later.
type trigger struct {
	*machines.Trigger
	link *machines.Link
	text string
	// reported is set once a client that waited for the trigger has been told its outcome.
	reported atomic.Bool
}

func (l *servedLab) machine(name string) (*machines.Machine, error) {
	if l.plan.Machine(name) == nil {
		return nil, problem(hint.Choose(name, l.plan.Names()), "the lab has no machine %q", name)
	}
	return l.lab.Machine(name), nil
}

func serveLogs(ctx context.Context, l *servedLab, name string, _ io.ReadWriter) (string, error) {
	m, err := l.machine(name)
	if err != nil {
		return "", err
	}
	return m.Logs(ctx)
}

func serveLogin(ctx context.Context, l *servedLab, name string, conn io.ReadWriter) (wire.None, error) {
	m, err := l.machine(name)
	if err != nil {
		return false, err
	}
	return false, m.ServeSSH(ctx, conn)
}

func servePower(ctx context.Context, l *servedLab, req powerRequest, _ io.ReadWriter) (wire.None, error) {
	m, err := l.machine(req.Machine)
	if err != nil {
		return false, err
	}
	act := map[Power]func(context.Context) error{Freeze: m.Freeze, Thaw: m.Thaw, Crash: m.Crash, Boot: m.Boot, Move: m.Move}[req.Power]
	if act == nil {
		return false, fmt.Errorf("this lab cannot %s a machine", req.Power)
	}
	// A client that gives up must not leave the machine between two states.
	return false, act(context.WithoutCancel(ctx))
}

func serveCopy(ctx context.Context, l *servedLab, req copyRequest, _ io.ReadWriter) (wire.None, error) {
	from, fromErr := l.machine(req.From.Machine)
	to, toErr := l.machine(req.To.Machine)
	source := req.From.Path
	if path.Base(source) == ".." {
		source += "/." // or the copy would be named "..", and land beside its destination
	}
	switch {
	case toErr == nil && req.From.Machine == "":
		return false, to.Upload(ctx, source, req.To.Path)
	case fromErr == nil && req.To.Machine == "":
		dest := req.To.Path
		if info, err := os.Stat(dest); err == nil && info.IsDir() || strings.HasSuffix(dest, "/") {
			dest = strings.TrimSuffix(dest, "/") + "/" + path.Base(from.Path(source))
			// An earlier copy may have brought the link, and it may lead anywhere.
			if isLinkToFolder(dest) {
				return false, problem("remove the link, or name the folder that it leads to",
					"%s is a symbolic link, which a copy does not write through", dest)
			}
		}
		return false, from.Download(ctx, source, dest)
	case fromErr != nil && req.From.Machine != "":
		return false, fromErr
	case toErr != nil:
		return false, toErr
	}
	return false, from.Copy(ctx, source, to, req.To.Path)
}

func isLinkToFolder(name string) bool {
	_, notLink := os.Readlink(name)
	info, err := os.Stat(name)
	return notLink == nil && err == nil && info.IsDir()
}
