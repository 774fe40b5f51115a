package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A detached lab's owner is this same command line, started again in a session
// of its own with detachedVariable set. Its streams are pipes to its starter:
// stderr carries progress and errors, stdout the lab's name once that is up,
// and the end of stdin says that the starter has died.
const detachedVariable = "TWOMACHINE_DETACHED"

func isDetached() bool { return os.Getenv(detachedVariable) != "" }

// startDetached returns the name of the lab, once it is up. If it fails or ctx
// ends, the owner has exited.
func startDetached(ctx context.Context, progress io.Writer) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	owner := exec.Command(self, os.Args[1:]...)
	owner.Env = append(os.Environ(), detachedVariable+"=1")
	owner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, inErr := owner.StdinPipe()
	stdout, outErr := owner.StdoutPipe()
	stderr, errErr := owner.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return "", err
	}
	defer lifeline.Close()
	if err := owner.Start(); err != nil {
		return "", fmt.Errorf("starting the lab's owner: %w", err)
	}
	uninterrupted := context.AfterFunc(ctx, func() { _ = lifeline.Close() })
	if _, err := io.Copy(progress, stderr); err != nil {
		_, _ = io.Copy(io.Discard, stderr) // the owner must not wait for a reader
	}
	name, _ := io.ReadAll(stdout) // with no name, the owner's exit tells
	if len(name) > 0 {
		if uninterrupted() {
			return strings.TrimSpace(string(name)), nil
		}
		_ = owner.Process.Signal(syscall.SIGTERM) // it may have let go of the lifeline
	}
	err = owner.Wait()
	if owner.ProcessState.ExitCode() > 0 {
		return "", exitCode(owner.ProcessState.ExitCode())
	}
	return "", errors.Join(errors.New("the lab's owner ended before the lab was up"), err)
}

// followStarter is the owner's side. Its context ends if the starter gives up or
// dies before ready is called, which cuts every tie to it.
func followStarter(parent context.Context) (_ context.Context, ready func(name string) error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP) // unlike Ignore, this is not inherited
	starter, gone := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		gone()
	}()
	ctx, abandon := context.WithCancelCause(parent)
	stopFollowing := context.AfterFunc(starter, func() { abandon(exitInterrupted) }) // which the starter reports
	return ctx, func(name string) error {
		stopFollowing()
		null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer null.Close()
		if _, err := fmt.Println(name); err != nil {
			return err
		}
		return errors.Join(unix.Dup2(int(null.Fd()), unix.Stdout), unix.Dup2(int(null.Fd()), unix.Stderr))
	}
}
