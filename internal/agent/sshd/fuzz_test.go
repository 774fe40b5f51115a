//go:build linux

package sshd

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Each request either is too short or gets one complete reply with its ID. Only requests that take a handle are sent,
// since a path could name any file of the host.
func FuzzSFTP(f *testing.F) {
	const open, closing, read, write, fstat, fsetstat, readdir, unknown = 3, 4, 5, 6, 8, 10, 12, 99
	kinds := []byte{closing, read, write, fstat, fsetstat, readdir, unknown}
	for kind := range kinds {
		f.Add(byte(kind), true, sftpReply{}.uint64(0).text("data").body)
		f.Add(byte(kind), false, []byte{0xff, 0xff, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, kind byte, withHandle bool, arguments []byte) {
		s := &sftpServer{handles: map[string]*sftpHandle{}, users: map[uint32]string{}, groups: map[uint32]string{}}
		ask := func(kind byte, body []byte) []byte {
			const id = 7
			request, err := readRequest(bytes.NewReader(sftpReply{kind, body}.packet(id)))
			if err != nil {
				return nil
			}
			reply, err := s.answer(request)
			if errors.Is(err, errShortRequest) {
				return nil
			}
			if err != nil || len(reply) > 4+maxPacket ||
				int(binary.BigEndian.Uint32(reply)) != len(reply)-4 || binary.BigEndian.Uint32(reply[5:]) != id {
				t.Fatalf("the reply is %.40x, error %v", reply, err)
			}
			return reply[9:]
		}
		const readAndWrite, noAttributes = 3, 0
		file := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(file, []byte("text"), 0o600))
		handle := ask(open, sftpReply{}.text(file).uint32(readAndWrite, noAttributes).body)
		defer ask(closing, handle)
		if withHandle {
			arguments = slices.Concat(handle, arguments)
		}
		ask(kinds[int(kind)%len(kinds)], arguments)
	})
}

// No other line can hide a key, or remove that key's options.
func FuzzAuthorizedKeys(f *testing.F) {
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		f.Fatal(err)
	}
	line := string(ssh.MarshalAuthorizedKey(key))
	f.Add("# a comment\r\ncommand=\"open ssh-rsa AAAA")
	f.Fuzz(func(t *testing.T, others string) {
		if !isListed([]byte(others+"\n"+line+others), key) {
			t.Error("the key is hidden")
		}
		if isListed([]byte(others+"\nrestrict "+line), key) != isListed([]byte(others), key) {
			t.Error("a key with options is taken")
		}
	})
}
