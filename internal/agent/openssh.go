//go:build linux

package agent

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/twomachine/twomachine/internal/agent/account"
	"github.com/twomachine/twomachine/internal/agent/link"
	"github.com/twomachine/twomachine/internal/agent/proc"
	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/tail"
)

const (
	openSSHDir = "/etc/ssh/twomachine"
	// listenTimeout is how long the real server gets to open its port.
	listenTimeout = 30 * time.Second
)

// helperDirs are where systems keep OpenSSH's own helpers.
var helperDirs = []string{"/usr/lib/openssh", "/usr/libexec/openssh", "/usr/lib/ssh", "/usr/libexec"}

// startOpenSSH runs the real server, and returns once it listens.
func (a *agent) startOpenSSH() error {
	program := proc.LookPath("sshd", defaultPath, "/")
	if program == "" {
		return nil // the host is told that it is missing
	}
	if err := a.configureOpenSSH(program); err != nil {
		return err
	}
	root, err := a.lookup("0")
	if err != nil {
		return err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	server, err := a.spawner.Start(proc.Spec{
		Args: []string{program, "-D", "-e", "-f", path.Join(openSSHDir, "sshd_config")}, Dir: "/", User: root,
		Tag: proc.ServerTag, Umask: a.umask(), Stdio: [3]*os.File{null, a.logPipe, a.logPipe},
	})
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(listenTimeout); !server.Ended() && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if slices.ContainsFunc(link.Listeners(), func(at netip.AddrPort) bool { return int(at.Port()) == a.settings.Server.Port }) {
			return nil
		}
	}
	a.logPump.Flush()
	return fmt.Errorf("OpenSSH's server did not start: %s", tail.Lines(a.log.String(), 5))
}

func (a *agent) configureOpenSSH(program string) error {
	server := a.settings.Server
	hostKey, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(server.HostKeySeed), "")
	if err != nil {
		return err
	}
	authorized, err := ssh.ParsePublicKey(server.AuthorizedKey)
	if err != nil {
		return err
	}
	// Clients may know the user by a number, or by a name that replicas share.
	name, _, _ := strings.Cut(a.settings.User, ":")
	if err := account.System.PrepareForOpenSSH(a.user.Name, append([]string{name}, server.Aliases...)); err != nil {
		return err
	}
	a.sshdConfig = mergeSettings(server.Settings, slices.Concat(server.TraitSettings, a.openSSHConfig(program)))
	files := []wire.File{
		{Path: path.Join(openSSHDir, "host_key"), Data: pem.EncodeToMemory(hostKey), Mode: 0o600},
		{Path: path.Join(openSSHDir, "sshd_config"), Data: []byte(strings.Join(a.sshdConfig.lines, "\n") + "\n"), Mode: 0o600},
		{Path: path.Join(openSSHDir, "banner"), Data: []byte(a.settings.Traits.Banner), Mode: 0o644},
	}
	for _, login := range append([]string{name, a.user.Name}, server.Aliases...) {
		if err := a.setPassword(login); err != nil {
			return err
		}
		files = append(files, wire.File{Path: path.Join(openSSHDir, "authorized_keys."+login), Data: ssh.MarshalAuthorizedKey(authorized),
			Mode: 0o644})
	}
	if a.settings.Traits.Noise != "" && a.noisyFile() == "" {
		files = append(files, wire.File{Path: "/etc/ssh/sshrc", Data: []byte("echo " + a.settings.Traits.Noise + "\n"), Mode: 0o644})
	}
	return errors.Join(a.writeFiles(files), os.MkdirAll("/run/sshd", 0o755), os.MkdirAll("/var/empty/sshd", 0o755),
		os.MkdirAll("/usr/share/empty.sshd", 0o755))
}

// openSSHConfig is Debian's, without PAM, which an image need not have.
func (a *agent) openSSHConfig(program string) []string {
	lines := []string{
		"Port " + strconv.Itoa(a.settings.Server.Port), "HostKey " + openSSHDir + "/host_key", "PidFile none", "LogLevel ERROR",
		"AuthorizedKeysFile " + openSSHDir + "/authorized_keys.%u .ssh/authorized_keys",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "PrintMotd no", "TCPKeepAlive no", "MaxStartups 1000",
		// The default exchange takes a fifth of a second of each login.
		"KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,diffie-hellman-group14-sha256",
		"AcceptEnv LANG LC_* GIT_PROTOCOL " + wire.ExecIDVariable,
	}
	if a.settings.Traits.Banner != "" {
		lines = append(lines, "Banner "+openSSHDir+"/banner")
	}
	// The host's server takes the host's helpers, whatever the image has.
	var root string
	if target, _ := os.Readlink(program); strings.HasPrefix(target, wire.HostDir) {
		root = wire.HostDir + "/root"
	}
	lines = slices.Concat(lines, helperSettings(root), []string{setEnv(a.settings.Env)})
	return slices.DeleteFunc(lines, func(line string) bool { return a.settings.Server.NoSFTP && keyword(line) == "subsystem sftp" })
}

// helperSettings are those that depend on which helpers are below root.
func helperSettings(root string) (lines []string) {
	sftp := "internal-sftp"
	for _, dir := range slices.Backward(helperDirs) {
		for key, helper := range map[string]string{"": "sftp-server", "SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"} {
			switch _, err := os.Stat(path.Join(root, dir, helper)); {
			case err == nil && key == "":
				sftp = path.Join(root, dir, helper)
			case err == nil:
				lines = append(lines, key+" "+path.Join(root, dir, helper))
			}
		}
	}
	// Version 9.8 brought sshd-session, and began to shut out an address whose logins
	// fail or are cut short, as they do under link faults. Older ones refuse the key.
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "SshdSessionPath ") }) {
		lines = append(lines, "PerSourcePenalties no")
	}
	return append(lines, "Subsystem sftp "+sftp)
}

// setEnv leaves out what a login sets itself, and what the file cannot hold.
func setEnv(env []string) string {
	var line string
	for _, pair := range (proc.Env{}).With(env...) {
		name, _, _ := strings.Cut(pair, "=")
		if !strings.Contains(pair, "\n") && !slices.Contains([]string{"HOME", "USER", "LOGNAME", "SHELL"}, name) {
			line += ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(pair) + `"`
		}
	}
	if line == "" {
		return ""
	}
	return "SetEnv" + line
}
