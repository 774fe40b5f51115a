// Package control lets other processes of the same user work in a lab that
// this one owns, through a socket in a private folder.
//
//	folder, err := control.Open("")
//	server, err := folder.Listen("demo", dir, end) // in the owner
//	server.Offer(lab, plan, daemon.Host())
//	client, err := folder.Dial(ctx, "demo") // in any other process
//	text, err := client.Logs(ctx, "engine")
package control

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/topology"
)

// FolderVariable names the variable that moves the folder of sockets.
const FolderVariable = "TWOMACHINE_LABS"

const (
	suffix    = ".sock"
	folderFix = "set " + FolderVariable + " to a short path where you can make a folder of your own"
	// maxPath is 107 on Linux and 103 on macOS.
	maxPath = len(unix.RawSockaddrUnix{}.Path) - 1
)

// ErrTaken matches the error of listening under the name of a live lab.
var ErrTaken = errors.New("the name is taken")

// A Folder holds a socket for each lab. Whoever can enter it can do anything in
// those labs, and have their owners read and write files of the host.
type Folder struct{ path string }

// Open makes the folder if need be, and refuses one that is not private to this
// user. An empty path stands for that of [FolderVariable], else the default.
func Open(path string) (Folder, error) {
	// TMPDIR differs between one terminal and the next, and XDG_RUNTIME_DIR is
	// emptied at logout, which a lab outlives.
	path, err := filepath.Abs(cmp.Or(path, os.Getenv(FolderVariable), fmt.Sprintf("/tmp/twomachine-labs-%d", os.Getuid())))
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	var info unix.Stat_t
	if err == nil {
		err = unix.Lstat(path, &info)
	}
	switch {
	case err != nil:
		return Folder{}, problem(folderFix, "cannot make the folder for the labs' sockets: %v", err)
	case info.Mode&unix.S_IFMT != unix.S_IFDIR:
		return Folder{}, problem(folderFix, "%s is a link, so the labs' sockets cannot go there", path)
	case int(info.Uid) != os.Geteuid():
		return Folder{}, problem(folderFix, "%s is another user's, so the labs' sockets cannot go there", path)
	case info.Mode&0o077 != 0:
		return Folder{}, problem("give it mode 700, or "+folderFix, "%s is open to other users, so the labs' sockets cannot go there", path)
	}
	return Folder{path}, nil
}

// Path returns the folder's absolute path.
func (f Folder) Path() string { return f.path }

var (
	validName  = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	notInNames = regexp.MustCompile(`[^a-z0-9]+`)
)

// NameFrom makes a lab's name of any text, with room left for a number.
func NameFrom(text string) string {
	name := notInNames.ReplaceAllString(strings.ToLower(text), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), 24)], "-"), "lab")
}

func (f Folder) socket(name string) (string, error) {
	path := filepath.Join(f.path, name+suffix)
	switch {
	case !validName.MatchString(name):
		return "", problem("use up to 40 small letters, digits, - and _, beginning with a letter or digit", "%q cannot name a lab", name)
	case len(path) > maxPath:
		return "", problem(folderFix, "%s is longer than the %d bytes that a socket's path can have", path, maxPath)
	}
	return path, nil
}

// Names lists the live labs in order, and removes the sockets of dead ones.
func (f Folder) Names() ([]string, error) {
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	entries, err := os.ReadDir(f.path)
	var names []string
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), suffix)
		if ours && validName.MatchString(name) && entry.Type() == os.ModeSocket && keepIfLive(filepath.Join(f.path, entry.Name())) {
			names = append(names, name)
		}
	}
	return names, err
}

func (f Folder) claim(name string) (net.Listener, error) {
	path, err := f.socket(name)
	if err != nil {
		return nil, err
	}
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if info, err := os.Lstat(path); err == nil && (info.Mode().Type() != os.ModeSocket || keepIfLive(path)) {
		return nil, ErrTaken
	}
	return net.Listen("unix", path)
}

// lock locks the folder until the result is closed. A socket that is bound and not yet listening looks
// dead, so no process may test the sockets while another creates one.
func (f Folder) lock() (*flock.Flock, error) {
	lock := flock.New(f.path, flock.SetFlag(os.O_RDONLY)) // the default flags cannot open a folder
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", f.path, err)
	}
	return lock, nil
}

// keepIfLive reports whether a socket has an owner, and removes it if not.
func keepIfLive(path string) bool {
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		_ = conn.Close()
	case errors.Is(err, syscall.ECONNREFUSED):
		_ = os.Remove(path) // the next look tries again
		return false
	}
	return !errors.Is(err, os.ErrNotExist)
}

func problem(fix, format string, args ...any) error {
	return topology.Problems{{Message: fmt.Sprintf(format, args...), Fix: fix}}
}
