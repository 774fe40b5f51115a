//go:build linux

package sshd

import (
	"encoding/binary"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/twomachine/twomachine/internal/agent/proc"
)

// A terminal is what ssh -t asks for.
type terminal struct {
	master, device *os.File
	kind           string
}

func (s *session) openTerminal(payload []byte) bool {
	var req struct {
		Kind                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}
	if s.terminal != nil || s.child != nil || ssh.Unmarshal(payload, &req) != nil {
		return false
	}
	master, device, err := proc.OpenTerminal(s.user)
	if err != nil {
		return false
	}
	s.terminal = &terminal{master: master, device: device, kind: req.Kind}
	proc.Resize(master, int(req.Columns), int(req.Rows))
	return setModes(device, req.Modes) == nil
}

func (t *terminal) resize(payload []byte) bool {
	var size struct{ Columns, Rows, Width, Height uint32 }
	if ssh.Unmarshal(payload, &size) != nil {
		return false
	}
	proc.Resize(t.master, int(size.Columns), int(size.Rows))
	return true
}

// close hangs up the terminal.
func (t *terminal) close() {
	_ = t.master.Close()
	_ = t.device.Close()
}

// The terminal modes of RFC 4254 part 8 that Linux has.
var (
	modeCharacters = map[byte]int{
		ssh.VINTR: unix.VINTR, ssh.VQUIT: unix.VQUIT, ssh.VERASE: unix.VERASE, ssh.VKILL: unix.VKILL,
		ssh.VEOF: unix.VEOF, ssh.VEOL: unix.VEOL, ssh.VEOL2: unix.VEOL2, ssh.VSTART: unix.VSTART,
		ssh.VSTOP: unix.VSTOP, ssh.VSUSP: unix.VSUSP, ssh.VREPRINT: unix.VREPRINT, ssh.VWERASE: unix.VWERASE,
		ssh.VLNEXT: unix.VLNEXT, ssh.VDISCARD: unix.VDISCARD,
	}
	inputModes = map[byte]uint32{
		ssh.IGNPAR: unix.IGNPAR, ssh.PARMRK: unix.PARMRK, ssh.INPCK: unix.INPCK, ssh.ISTRIP: unix.ISTRIP,
		ssh.INLCR: unix.INLCR, ssh.IGNCR: unix.IGNCR, ssh.ICRNL: unix.ICRNL, ssh.IXON: unix.IXON,
		ssh.IXANY: unix.IXANY, ssh.IXOFF: unix.IXOFF, ssh.IMAXBEL: unix.IMAXBEL, ssh.IUTF8: unix.IUTF8,
	}
	localModes = map[byte]uint32{
		ssh.ISIG: unix.ISIG, ssh.ICANON: unix.ICANON, ssh.ECHO: unix.ECHO, ssh.ECHOE: unix.ECHOE,
		ssh.ECHOK: unix.ECHOK, ssh.ECHONL: unix.ECHONL, ssh.NOFLSH: unix.NOFLSH, ssh.TOSTOP: unix.TOSTOP,
		ssh.IEXTEN: unix.IEXTEN, ssh.ECHOCTL: unix.ECHOCTL, ssh.ECHOKE: unix.ECHOKE,
	}
	outputModes = map[byte]uint32{
		ssh.OPOST: unix.OPOST, ssh.ONLCR: unix.ONLCR, ssh.OCRNL: unix.OCRNL, ssh.ONOCR: unix.ONOCR, ssh.ONLRET: unix.ONLRET,
	}
)

func setModes(device *os.File, modes []byte) error {
	t, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	t.Iflag &^= unix.IUTF8 // the kernel's default, which OpenSSH changes only if the client asks
	const disabled = 255
	for ; len(modes) >= 5 && modes[0] != 0; modes = modes[5:] {
		code, value := modes[0], binary.BigEndian.Uint32(modes[1:])
		if i, ok := modeCharacters[code]; ok {
			t.Cc[i] = byte(value % disabled)
		}
		for flags, bit := range map[*uint32]uint32{&t.Iflag: inputModes[code], &t.Lflag: localModes[code], &t.Oflag: outputModes[code]} {
			*flags &^= bit
			if value != 0 {
				*flags |= bit
			}
		}
	}
	return unix.IoctlSetTermios(int(device.Fd()), unix.TCSETS, t)
}
