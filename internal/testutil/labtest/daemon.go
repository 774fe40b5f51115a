package labtest

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/owner"
	"github.com/twomachine/twomachine/internal/text/tail"
)

var (
	//go:embed daemon_host.sh
	hostScript string
	//go:embed daemon_sweep.sh
	sweepScript string
)

// A Daemon is a real dockerd that belongs to one test, on a host of its own
// making: it has its own network, processes and mounts, and sees neither the
// temporary folders nor the checkout. It starts with no images.
type Daemon struct {
	t testing.TB
	// dir holds the socket. Its last element also names the containers' cgroup.
	dir string
	log tail.Buffer

	host  *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex // held from an order to its answer
	orders  io.Writer
	answers *bufio.Reader
}

// OwnDaemon starts a daemon and waits until it answers. All of it goes when
// the test ends, or the test's process does.
func OwnDaemon(t testing.TB) *Daemon {
	t.Helper()
	SkipIfShort(t)
	if runtime.GOOS != "linux" || os.Getuid() != 0 {
		Unavailable(t, "a daemon of the test's own needs root on Linux")
	}
	for _, program := range []string{"dockerd", "ip", "mount"} {
		Program(t, program)
	}
	dir, err := owner.TempDir()
	Must(t, err)
	d := &Daemon{t: t, dir: dir, ended: make(chan struct{})}
	d.startSweeper()
	d.startHost()
	Await(t, "the test's own daemon to answer", func() bool {
		select {
		case <-d.ended:
			Unavailable(t, "a daemon of the test's own cannot run here:\n"+tail.Lines(d.log.String(), 10))
		default:
		}
		client, err := docker.Connect(t.Context(), docker.Endpoint{Host: d.Unix()})
		if err == nil {
			_ = client.Close()
		} else if _, running := d.order(`kill -0 $dockerd`); !running {
			d.Kill()
		}
		return err == nil
	})
	return d
}

func (d *Daemon) sweeper(job string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", sweepScript, "twomachine-test-sweeper", job, d.dir)
	cmd.SysProcAttr = detached(false)
	return cmd
}

func (d *Daemon) startSweeper() {
	cmd := d.sweeper("sweep")
	var said tail.Buffer
	cmd.Stderr = &said
	life, err := cmd.StdinPipe()
	Must(d.t, err)
	Must(d.t, cmd.Start())
	d.t.Cleanup(func() {
		_ = life.Close()
		if err := cmd.Wait(); err != nil {
			d.t.Errorf("cleaning up after the test's own daemon: %v\n%s", err, said.String())
		}
	})
}

func (d *Daemon) startHost() {
	d.t.Helper()
	hidden := []string{checkout(d.t), os.Getenv("GOTMPDIR"), os.TempDir(), "/tmp", "/etc/docker"}
	d.host = exec.Command("sh", append([]string{"-c", hostScript, "twomachine-test-host", filepath.Base(d.dir)}, hidden...)...)
	d.host.Dir, d.host.Stderr, d.host.SysProcAttr = d.dir, &d.log, detached(true)
	d.host.Env = []string{"PATH=" + os.Getenv("PATH")}
	orders, err := d.host.StdinPipe()
	Must(d.t, err)
	answers, err := d.host.StdoutPipe()
	Must(d.t, err)
	d.orders, d.answers = orders, bufio.NewReader(answers)
	if err := d.host.Start(); err != nil {
		Unavailable(d.t, "a daemon of the test's own needs new namespaces: "+err.Error())
	}
	go func() {
		defer close(d.ended)
		_ = d.host.Wait() // it ends by being killed
	}()
	d.t.Cleanup(func() {
		if d.Kill(); d.t.Failed() {
			d.t.Logf("the end of the daemon's log:\n%s", tail.Lines(d.log.String(), 10))
		}
	})
}

// checkout returns the module's root, or "" if the test has moved out of it.
func checkout(t testing.TB) string {
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return ""
}

// order has the daemon's host run one line of shell, and reports whether it succeeded.
func (d *Daemon) order(line string) (output string, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = fmt.Fprintln(d.orders, line) // a host that has gone gives no answer
	output, _ = d.answers.ReadString(0)
	status, _ := d.answers.ReadString('\n')
	return strings.TrimSuffix(output, "\x00"), status == "0\n"
}

// Shell runs one line on the daemon's host, and returns what it printed. It must exit 0.
func (d *Daemon) Shell(line string) string {
	d.t.Helper()
	output, ok := d.order("(" + line + ")")
	if !ok {
		d.t.Fatalf("on the daemon's host, %s failed:\n%s", line, output)
	}
	return output
}

func (d *Daemon) socket() string { return filepath.Join(d.dir, "sock") }

// Unix returns the URL of the daemon's socket.
func (d *Daemon) Unix() string { return "unix://" + d.socket() }

// TCP returns the URL of a new proxy on loopback. Once the daemon has gone,
// the proxy closes each connection that it gets.
func (d *Daemon) TCP() string {
	d.t.Helper()
	return "tcp://" + serve(d.t, func(ctx context.Context, near *net.TCPConn) {
		far, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: d.socket()})
		if err != nil {
			return
		}
		defer far.Close()
		defer context.AfterFunc(ctx, func() { _ = far.Close() })()
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.CloseWrite()
		}()
		_, _ = io.Copy(near, far)
	})
}

// SSH returns a URL by way of a new [SSHD], and the variables, as NAME=VALUE,
// that a process needs in order to log in there.
func (d *Daemon) SSH() (url string, env []string) {
	d.t.Helper()
	dir, err := os.MkdirTemp(d.dir, "ssh")
	Must(d.t, err)
	server := StartSSHD(d.t, dir)
	return server.URL + d.socket(), []string{"PATH=" + server.Path}
}

// Kill is a loss of power: it returns when the daemon and all its containers
// have died of SIGKILL.
func (d *Daemon) Kill() {
	_ = d.host.Process.Kill() // it may have ended
	_ = d.sweeper("thaw").Run()
	<-d.ended
}

// Stop sends dockerd SIGTERM, and returns when it has shut down.
func (d *Daemon) Stop() { d.order(`kill -TERM $dockerd; kill -CONT $dockerd; wait $dockerd`) }

// Hang stops dockerd with SIGSTOP. Its containers run on.
func (d *Daemon) Hang() {
	d.order(`kill -STOP $dockerd && while grep -q '^State:.[RSD]' /proc/$dockerd/task/*/status; do sleep 0.01; done`)
}

// Resume undoes Hang.
func (d *Daemon) Resume() { d.order(`kill -CONT $dockerd`) }
