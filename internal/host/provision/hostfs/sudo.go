package hostfs

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// AddSudo adds sudo, for an image that lacks it.
func (k *Kit) AddSudo() error {
	file := findSystem("sudo")
	if file == "" {
		return &MissingError{"sudo"}
	}
	k.addPAM(wire.Link{Unless: "sudo"}) // before the link that makes sudo appear
	return k.addCommand("sudo", file, wire.Link{Path: "/usr/bin/sudo", Unless: "sudo"})
}

// addPAM lets the host's sudo check a password against /etc/shadow. The image may have no PAM, or one
// that this libpam cannot load, so the settings name the host's modules by their paths in the kit.
func (k *Kit) addPAM(how wire.Link) {
	var settings string
	for _, rule := range [][2]string{{"auth", "unix"}, {"account", "permit"}, {"session", "permit"}, {"password", "permit"}} {
		for _, dir := range []string{"/usr/lib/*/security", "/usr/lib*/security", "/lib/*/security"} {
			modules, _ := filepath.Glob(path.Join(dir, "pam_"+rule[1]+".so"))
			// A host may have the modules of several architectures, and only those for the kit's loader can be added.
			i := slices.IndexFunc(modules, func(module string) bool { _, err := k.addFile(module); return err == nil })
			if i >= 0 {
				settings += fmt.Sprintf("%s required %s\n", rule[0], path.Join(wire.HostDir, "root", modules[i]))
				break
			}
		}
	}
	k.add("pam-sudo", entry{data: []byte("# These are for the sudo that twomachine has brought.\n" + settings)})
	for _, how.Path = range []string{"/etc/pam.d/sudo", "/etc/pam.d/sudo-i"} {
		k.link(how, "pam-sudo")
	}
}
