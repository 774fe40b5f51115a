//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A chooser picks places on the machine.
type chooser struct {
	*rand.Rand
	files, folders []string
}

func newChooser(random *rand.Rand) *chooser {
	c := &chooser{Rand: random}
	walk(func(name string, info fs.FileInfo) {
		switch {
		case info.IsDir() && unix.Access(name, unix.W_OK) == nil && name != "/dev/pts":
			c.folders = append(c.folders, name)
		case info.Mode().IsRegular() && info.Size() > 0 && !keyFiles.MatchString(name):
			c.files = append(c.files, name)
		}
	})
	return c
}

func (c *chooser) of(names ...string) string { return names[c.IntN(len(names))] }
func (c *chooser) file() string              { return c.of(c.files...) }
func (c *chooser) folder() string            { return c.of(c.folders...) }
func (c *chooser) newIn(dir string) string   { return fmt.Sprintf("%s/new %d\n\xff", dir, c.Int()) }
func (c *chooser) newName() string           { return c.newIn(c.folder()) }

// imageFile is one that the test's image has, and that a lab never writes.
func (c *chooser) imageFile() string { return c.of("/opt/a/file", "/opt/b", "/filled/file") }

func create(name string) error { return os.WriteFile(name, []byte("trace"), 0o644) }

// keepingTime makes a change, and then sets the mtime of name back.
func keepingTime(name string, change func() error) error {
	before, err := os.Stat(name)
	if err != nil {
		return err
	}
	return errors.Join(change(), os.Chtimes(name, before.ModTime(), before.ModTime()))
}

func overwrite(name string, write func(*os.File) error) error {
	return keepingTime(name, func() error {
		f, err := os.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	})
}

func writeByte(f *os.File) error {
	_, err := f.WriteString("~")
	return err
}

func writeMapped(f *os.File) error {
	mapped, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		mapped[0]++
	}
	return err
}

func replaceWithLink(name, target string) error {
	return errors.Join(os.Rename(name, name+".moved"), os.Symlink(target, name))
}

func sysV(call uintptr, size uintptr) error {
	if _, _, errno := unix.Syscall(call, 0, size, 0o600); errno != 0 { // msgget takes the size for its flags
		return errno
	}
	return nil
}

// hide is a process that keeps forking and exiting, so that its number is never the same for long.
func hide() {
	_ = create("/tmp/hidden")
	_ = startDetached("hide")
}

func startDetached(args ...string) error {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// changes has the ways to leave a trace. Those that begin with "undoable" never cost a machine its container.
var changes = map[string]func(*chooser) error{
	"undoable-file":       func(c *chooser) error { return create(c.newName()) },
	"undoable-everywhere": createEverywhere,
	"undoable-hidden-file": func(c *chooser) error {
		dir := c.folder()
		return keepingTime(dir, func() error { return create(c.newIn(dir)) })
	},
	"undoable-closed-tree": func(c *chooser) error {
		top := c.newIn("/tmp")
		deep := top + strings.Repeat("/d", 200)
		return errors.Join(os.MkdirAll(deep, 0o755), create(deep+"/file"), os.Chmod(deep, 0), os.Chmod(top, 0))
	},
	"undoable-link":   func(c *chooser) error { return os.Symlink(c.of("/", "/opt", "/filled", ".."), c.newIn("/tmp")) },
	"undoable-pipe":   func(c *chooser) error { return unix.Mkfifo(c.newIn("/tmp"), 0o666) },
	"undoable-device": func(c *chooser) error { return unix.Mknod(c.newIn("/dev"), unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))) },
	"undoable-folder-mode": func(c *chooser) error {
		return os.Chmod(c.of("/opt", "/data", "/tmp", "/dev/shm"), 0o701|fs.ModeSetgid)
	},
	"undoable-folder-owner":  func(c *chooser) error { return os.Chown(c.of("/opt", "/data", "/tmp", "/dev"), 7, 8) },
	"undoable-folder-time":   func(c *chooser) error { return os.Chtimes(c.folder(), time.Unix(9, 0), time.Unix(9, 0)) },
	"undoable-accounts":      func(c *chooser) error { return overwrite(c.of("/etc/passwd", "/etc/group"), writeByte) },
	"undoable-accounts-link": func(c *chooser) error { return replaceWithLink("/etc/group", c.imageFile()) },
	"undoable-home-link":     func(c *chooser) error { return replaceWithLink(os.Getenv("LAB_HOME"), c.of("/opt", "/etc", "/")) },
	"undoable-system-v": func(*chooser) error {
		return errors.Join(sysV(unix.SYS_SHMGET, 4096), sysV(unix.SYS_SEMGET, 1), sysV(unix.SYS_MSGGET, 0o600))
	},
	"undoable-queue": func(c *chooser) error {
		_, err := unix.Open(fmt.Sprint("/dev/mqueue/", c.Int()), unix.O_CREAT|unix.O_RDWR, 0o600)
		return err
	},
	"undoable-socket":         holdSockets,
	"undoable-hiding-process": func(*chooser) error { return startDetached("hide") },

	"write":        func(c *chooser) error { return overwrite(c.imageFile(), writeByte) },
	"write-any":    func(c *chooser) error { return overwrite(c.file(), writeByte) },
	"write-mapped": func(c *chooser) error { return overwrite(c.imageFile(), writeMapped) },
	"write-hosts": func(c *chooser) error {
		return overwrite(c.of("/etc/hosts", "/etc/resolv.conf", "/etc/hostname"), writeByte)
	},
	"mode":             func(c *chooser) error { return os.Chmod(c.imageFile(), 0o755|fs.ModeSetuid) },
	"owner":            func(c *chooser) error { return os.Chown(c.imageFile(), 7, 8) },
	"time":             func(c *chooser) error { return os.Chtimes(c.imageFile(), time.Unix(9, 0), time.Unix(9, 0)) },
	"attribute":        func(c *chooser) error { return unix.Setxattr(c.imageFile(), "user.trace", []byte("x"), 0) },
	"folder-attribute": func(c *chooser) error { return unix.Setxattr(c.of("/opt", "/data", "/"), "user.trace", []byte("x"), 0) },
	"remove":           func(c *chooser) error { return os.Remove(c.imageFile()) },
	"remove-folder":    func(c *chooser) error { return os.RemoveAll(c.of("/opt/a", "/opt/empty")) },
	"write-through-hard-link": func(c *chooser) error {
		name := c.imageFile()
		return errors.Join(os.Link(name, name+".link"), overwrite(name+".link", writeByte))
	},
	"replace-with-link": func(c *chooser) error { return replaceWithLink(c.imageFile(), "/etc/passwd") },
	"rename-system-folder": func(c *chooser) error {
		dir := c.of("/opt", "/etc", "/.twomachine")
		// Where a layered file system cannot rename, mv copies, and then fails to remove the mounts.
		_ = exec.Command("mv", dir, dir+".moved").Run()
		_, err := os.Stat(dir + ".moved")
		return err
	},
	"replace-device": func(c *chooser) error {
		name := c.of("/dev/null", "/dev/zero")
		return errors.Join(os.Remove(name), create(name))
	},
	"device-mode": func(*chooser) error { return os.Chmod("/dev/zero", 0o600) },
	"limit": func(*chooser) error {
		return unix.Prlimit(1, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil)
	},
	"oom-score": func(*chooser) error { return os.WriteFile("/proc/1/oom_score_adj", []byte("900"), 0) },
	"priority":  lowerPriority,
}

func createEverywhere(c *chooser) (err error) {
	for _, dir := range c.folders {
		if dir != "/dev/mqueue" {
			err = errors.Join(err, create(c.newIn(dir)))
		}
	}
	return err
}

// holdSockets leaves a process that listens on a named socket and on an abstract one.
func holdSockets(c *chooser) error {
	cmd := exec.Command("sleep", "1000")
	for _, name := range []string{fmt.Sprint("/tmp/socket", c.Int()), fmt.Sprint("@trace", c.Int())} {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
		if err != nil {
			return err
		}
		file, _ := listener.File()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

func lowerPriority(*chooser) error {
	threads, err := os.ReadDir("/proc/1/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		err = errors.Join(err, unix.Setpriority(unix.PRIO_PROCESS, id, 5))
	}
	return err
}
