package wire_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// A message that is read takes exactly its frame, and can be sent on unchanged.
func FuzzRead(f *testing.F) {
	var seed bytes.Buffer
	if err := wire.Write(&seed, wire.Entry{Path: "a\xff", Mode: 0o644, Size: 7}); err != nil {
		f.Fatal(err)
	}
	f.Add(append(seed.Bytes(), "more"...))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := bytes.NewBuffer(bytes.Clone(data))
		entry, err := wire.Read[wire.Entry](stream)
		if err != nil {
			return
		}
		if taken := len(data) - stream.Len(); taken != 4+int(binary.BigEndian.Uint32(data)) {
			t.Errorf("it took %d bytes", taken)
		}
		stream.Reset()
		if err := wire.Write(stream, entry); err != nil {
			t.Fatal(err)
		}
		if again, err := wire.Read[wire.Entry](stream); err != nil || again != entry {
			t.Errorf("%+v comes back as %+v, error %v", entry, again, err)
		}
	})
}
