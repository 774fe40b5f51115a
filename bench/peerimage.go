package main

import (
	"archive/tar"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/provision/hostfs"
)

// A file is one that the peer's image adds to twomachine's base image.
type file struct {
	data []byte
	mode int64
	uid  int
}

const surfaceUID = 1001

// peerSettings are the accounts and OpenSSH's settings. The key exchange is the
// one that twomachine's server agrees on, and quicker than OpenSSH's default.
var peerSettings = map[string]string{
	"etc/passwd": fmt.Sprintf(`root:x:0:0::/root:/bin/sh
sshd:x:100:65534::/run/sshd:/bin/false
surface-user:x:%d:100::/opt/surface-home:/bin/sh
engine-user:x:1002:100::/opt/engine-home:/bin/sh
`, surfaceUID),
	"etc/group": "root:x:0:\nusers:x:100:\nnogroup:x:65534:\n",
	"etc/ssh/ssh_config": `User engine-user
IdentityFile /etc/ssh/login_key
StrictHostKeyChecking yes
BatchMode yes
`,
	"etc/ssh/sshd_config": `HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
KexAlgorithms curve25519-sha256
PasswordAuthentication no
UsePAM no
PidFile none
`,
	"run/sshd/.keep": "", // sshd wants the folder
}

// peerImage returns the name of the image that the peer's machines run on,
// making it if the daemon lacks it: twomachine's base image with the host's
// sshd and curl, the model, accounts and keys.
func (b *bench) peerImage(ctx context.Context) (string, error) {
	model, err := b.build(ctx, ".", "./peer/model", "CGO_ENABLED=0")
	if err != nil {
		return "", err
	}
	files, err := peerFiles(ctx, model)
	if err != nil {
		return "", err
	}
	base, err := hostfs.Base()
	if err != nil {
		return "", err
	}
	baseKey, err := base.Key()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, baseKey)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%s %x\n", name, sha256.Sum256(files[name].data))
	}
	name := fmt.Sprintf("%sbench-peer:%x", docker.Prefix, sum.Sum(nil)[:8])
	if _, found, err := b.client.Image(ctx, name); found || err != nil {
		return name, err
	}

	progress("  making the image %s", name)
	if err := addKeys(files); err != nil {
		return "", err
	}
	return name, b.client.LoadImage(ctx, name, map[string]string{docker.CacheLabel: "bench-peer"}, func(tw *tar.Writer) error {
		return writeOverlay(tw, base, files)
	})
}

// peerFiles returns all but the keys, by path in the image.
func peerFiles(ctx context.Context, model string) (map[string]file, error) {
	sources := map[string]string{"usr/bin/model": model}
	// From version 9.8, sshd runs helpers for each connection.
	helpers, _ := filepath.Glob("/usr/lib*/*ssh/sshd-*")
	for _, name := range append(helpers, "/usr/sbin/sshd", "curl") {
		program, err := exec.LookPath(name)
		if err != nil {
			return nil, fmt.Errorf("the peer's image needs this host's %s, which scripts/packages installs: %w", name, err)
		}
		if name == "curl" {
			name = "/usr/bin/curl"
		}
		sources[name[1:]] = program
		listing, err := exec.CommandContext(ctx, "ldd", program).Output()
		if err != nil {
			return nil, fmt.Errorf("ldd %s: %w", program, err)
		}
		for _, match := range libraryLine.FindAllStringSubmatch(string(listing), -1) {
			// In the base image, /lib and /lib64 are links into /usr.
			sources[path.Join("usr", strings.TrimPrefix(match[1], "/usr"))] = match[1]
		}
	}

	files := map[string]file{}
	for name, source := range sources {
		data, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files[name] = file{data: data, mode: 0o755}
	}
	for name, text := range peerSettings {
		files[name] = file{data: []byte(text), mode: 0o644}
	}
	return files, nil
}

var libraryLine = regexp.MustCompile(`=> (/\S+)`)

// addKeys adds a new host key and login key, each trusted by the other end.
func addKeys(files map[string]file) error {
	for _, pair := range []struct {
		private, public, prefix string
		uid                     int
	}{
		{private: "etc/ssh/host_key", public: "etc/ssh/ssh_known_hosts", prefix: "engine "},
		{private: "etc/ssh/login_key", public: "etc/ssh/authorized_keys", uid: surfaceUID},
	} {
		public, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return err
		}
		block, err := ssh.MarshalPrivateKey(private, "")
		if err != nil {
			return err
		}
		key, err := ssh.NewPublicKey(public)
		if err != nil {
			return err
		}
		files[pair.private] = file{data: pem.EncodeToMemory(block), mode: 0o600, uid: pair.uid}
		files[pair.public] = file{data: append([]byte(pair.prefix), ssh.MarshalAuthorizedKey(key)...), mode: 0o644}
	}
	return nil
}

// writeOverlay writes base and files as one layer, in which no path may come
// twice. Where both have a path, files wins.
func writeOverlay(tw *tar.Writer, base *hostfs.Bundle, files map[string]file) error {
	archive := docker.Archive(base.Write)
	defer archive.Close()
	for tr := tar.NewReader(archive); ; {
		header, err := tr.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if _, replaced := files[path.Clean(header.Name)]; replaced {
			continue
		}
		if err := tw.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(tw, tr); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if err := tw.WriteHeader(&tar.Header{Name: name, Mode: f.mode, Uid: f.uid, Size: int64(len(f.data))}); err != nil {
			return err
		}
		if _, err := tw.Write(f.data); err != nil {
			return err
		}
	}
	return nil
}
