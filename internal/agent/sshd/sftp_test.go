//go:build linux

package sshd

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/pkg/sftp"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const openSSHServer = "/usr/lib/openssh/sftp-server"

// TestMain makes the test binary our server when it is started by that name,
// since scp -D can pass it no argument.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != SFTPCommand {
		os.Exit(m.Run())
	}
	if err := ServeSFTP(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ourServer(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	link := filepath.Join(t.TempDir(), SFTPCommand)
	must(t, os.Symlink(self, link))
	return link
}

// startingTree has old times throughout, so that two copies of it list alike.
const startingTree = `mkdir -p empty deep/er many sticky local/tree/sub
echo one >f; echo two >deep/g; echo long >'café name'; seq 200000 >big; seq 9 >local/tree/sub/x; head -c 999 big >part
(cd many; touch $(seq 250)); mkfifo fifo
ln -s deep/er lnk; ln -s "$PWD/deep" abs; ln -s absent dangling; ln -s loop loop; ln -s f flink
chmod 700 local/tree/sub; chmod 1776 sticky; chmod 6750 big
find .. -exec touch -h -t 200102030405 {} +`

// likeOpenSSH runs a client on the same tree through each server, and compares the client's output and the resulting
// trees. It returns the output and the tree from twomachine's server.
func likeOpenSSH(t *testing.T, client func(server, dir string) string) string {
	t.Helper()
	if _, err := os.Stat(openSSHServer); err != nil {
		labtest.Unavailable(t, "OpenSSH's SFTP server is not at "+openSSHServer)
	}
	dir := filepath.Join(t.TempDir(), "home")
	through := func(server string) string {
		must(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)))
		if out := output(t, dir, "", "sh", "-ec", startingTree); out != "<nil>\n" {
			t.Fatal(out)
		}
		return client(server, dir) + describeTree(t, dir)
	}
	want, got := through(openSSHServer), through(ourServer(t))
	if got != want {
		t.Error(udiff.Unified("OpenSSH", "ours", want, got))
	}
	return got
}

// output returns all that a command printed, and how it ended.
func output(t *testing.T, dir, stdin, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), labtest.Program(t, program), args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return fmt.Sprintf("%s%v\n", out, err)
}

func describeTree(t *testing.T, dir string) string {
	t.Helper()
	var b strings.Builder
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err := errors.Join(err, unix.Lstat(name, &st)); err != nil {
			return err
		}
		fmt.Fprintf(&b, "%s %o, %d links, %d:%d", name[len(dir):], st.Mode, st.Nlink, st.Uid, st.Gid)
		if st.Mtim.Sec < 1e9 { // it was set, rather than taken from the clock
			fmt.Fprint(&b, ", time ", st.Mtim.Sec)
		}
		if target, err := os.Readlink(name); err == nil {
			fmt.Fprint(&b, " -> ", target)
		} else if entry.Type().IsRegular() {
			data, err := os.ReadFile(name)
			must(t, err)
			fmt.Fprintf(&b, ", %d bytes %.4x", len(data), sha256.Sum256(data))
		}
		return b.WriteByte('\n')
	}))
	return b.String()
}

func TestSFTPBatches(t *testing.T) {
	if testing.Short() {
		t.Skip("the test takes several seconds")
	}
	for name, c := range map[string]struct{ batch, shows string }{
		"removal": {"rmdir f; rm empty; rmdir deep; rmdir lnk; rm absent; rm f/x; rm flink; rm dangling; rmdir sticky", "/empty 40"},
		"resolution": {
			"cd lnk; pwd; cd ..; pwd; cd ../abs/er; pwd; cd ../../lnk/../..; pwd; cd dangling; cd loop; cd f; cd f/x; cd absent/x; cd /..; pwd",
			"home/deep/er\n",
		},
		"listing": {"ls; ls -la; ls -ln deep; ls -l lnk/..; ls many; ls -l f*; ls absent; ls loop/x", "café"},
		"renaming": {
			"rename -l f big; rename -l f new; rename -l deep empty; rename -l absent x; rename new big; rename deep empty; rename big many",
			"/empty/g ",
		},
		"links": {"ln f hard; ln -s ../f deep/soft; ln -s f big; ln absent x; ln empty x", "/hard 100"},
		"attributes": {
			"chmod 4711 f; chmod 600 flink; chmod -h 640 flink; chmod -h 640 big; chmod 600 absent; chown 7 big; chgrp -h 7 lnk; ls -l", "/f 100600",
		},
		"upload": {
			"put big up; put -pf big kept; put -r local/tree; put -rp local/tree again; put f absent/x; put f dangling; reput big part; " +
				"mkdir new; mkdir f", "/tree/sub 40700",
		},
		"download": {
			"get big down; get -p big kept; get -rp deep local/deep; get empty x; get absent; get fifo x; reget big part", "/local/deep/g ",
		},
		"copy": {"cp big copy; cp f deep/g; cp absent x; cp empty x", "/copy 100"},
	} {
		t.Run(name, func(t *testing.T) {
			// A dash lets the batch go on after a failure.
			batch := "-" + strings.ReplaceAll(c.batch, "; ", "\n-") + "\n"
			got := likeOpenSSH(t, func(server, dir string) string { return output(t, dir, batch, "sftp", "-D", server, "-b", "-") })
			labtest.Contains(t, got, c.shows)
		})
	}
}

func TestSCP(t *testing.T) {
	me, err := user.Current()
	must(t, err)
	home, err := filepath.EvalSymlinks(me.HomeDir)
	if err != nil {
		labtest.Unavailable(t, "the user has no home")
	}
	got := likeOpenSSH(t, func(server, dir string) (all string) {
		fromHome, err := filepath.Rel(home, dir)
		must(t, err)
		named := "engine:~" + me.Username + "/" + fromHome
		for _, args := range [][]string{
			{named + "/f", "by-name"}, {"big", named + "/lnk/"}, {"engine:~/f", "by-tilde"}, {"engine:~no-such-user/f", "x"},
			{named + "/absent/f", "x"}, {"-rp", "local/tree", "engine:new"}, {"-r", "engine:deep", "local"}, {"f", "engine:f/x"},
		} {
			all += output(t, dir, "", "scp", append([]string{"-D", server}, args...)...)
		}
		return all
	})
	labtest.Contains(t, got, "/by-name 100", "/deep/er/big 100", "/new/sub 40700")
}

// TestOtherClients covers what OpenSSH's own clients never ask.
func TestOtherClients(t *testing.T) {
	got := likeOpenSSH(t, func(server, dir string) string {
		cmd := exec.CommandContext(t.Context(), server)
		cmd.Dir = dir
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		must(t, errors.Join(inErr, outErr, cmd.Start()))
		c, err := sftp.NewClientPipe(out, in)
		must(t, err)
		var b strings.Builder

		first, firstErr := c.OpenFile("f", os.O_WRONLY|os.O_APPEND)
		second, secondErr := c.OpenFile("f", os.O_WRONLY|os.O_APPEND)
		must(t, errors.Join(firstErr, secondErr))
		for _, f := range []*sftp.File{first, second, first} {
			_, err := f.WriteAt([]byte("more\n"), 0)
			must(t, err)
		}
		_, err = first.ReadAt(make([]byte, 1), 0)
		fmt.Fprintln(&b, err, c.Rename("f", "moved"), first.Chmod(0o600), first.Sync(), first.Close(), c.Truncate("big", 5))
		_, err = c.OpenFile("big", os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		fmt.Fprintln(&b, err)
		for _, name := range []string{"", "absent", "absent/", "dangling", "lnk/../x", "f/..", "big/", "loop", "//"} {
			resolved, err := c.RealPath(name)
			target, linkErr := c.ReadLink(name)
			fmt.Fprintln(&b, name, resolved, err, target, linkErr)
		}
		disk, err := c.StatVFS(".")
		must(t, err)
		fmt.Fprintln(&b, disk.Bsize, disk.Frsize, disk.Blocks, disk.Fsid, disk.Flag, disk.Namemax)

		must(t, errors.Join(c.Close(), cmd.Wait()))
		return b.String()
	})
	labtest.Contains(t, got, ", 19 bytes")
}

// exchange sends packets to a server and returns the replies without their length fields.
func exchange(t *testing.T, server, dir string, requests ...sftpReply) (replies []string, err error) {
	t.Helper()
	input := sftpReply{kind: packetInit}.packet(3)
	for _, r := range requests {
		input = append(input, r.packet(1)...)
	}
	cmd := exec.CommandContext(t.Context(), server)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(input)
	out, err := cmd.Output()
	in := bytes.NewReader(out)
	for {
		reply, readErr := readRequest(in)
		if errors.Is(readErr, io.EOF) {
			return replies, err
		}
		must(t, readErr)
		replies = append(replies, string(*reply))
	}
}

func TestBadRequests(t *testing.T) {
	const read, mkdir = 5, 14
	dir := t.TempDir()
	replies, err := exchange(t, ourServer(t), dir,
		sftpReply{kind: 99},
		sftpReply{kind: packetExtended}.text("unknown"),
		sftpReply{kind: read}.text("no handle").uint64(0).uint32(1<<31),
		sftpReply{kind: mkdir}.text("short").uint32(hasMode))
	if _, made := os.Stat(filepath.Join(dir, "short")); err == nil || made == nil || len(replies) != 4 {
		t.Fatalf("got %q, %v; want a request that is cut short to end the session and do nothing", replies, err)
	}
	for i, want := range []string{"Operation unsupported", "Operation unsupported", "Failure"} {
		labtest.Contains(t, replies[1+i], want)
	}
}

func TestLongName(t *testing.T) {
	s := &sftpServer{users: map[uint32]string{1: "dev"}, groups: map[uint32]string{2: ""}}
	st := unix.Stat_t{Mode: unix.S_IFDIR | 0o7745, Nlink: 2, Uid: 1, Gid: 2, Size: 4096, Mtim: unix.Timespec{Sec: 993988800}}
	labtest.Contains(t, s.longName("d", &st), "drwsr-Sr-t    2 dev      2            4096 Jul  ", "  2001 d")
}
