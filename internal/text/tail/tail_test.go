package tail

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

func TestBufferHoldsTheEnd(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	var b Buffer
	var all []byte
	for i := range 200 {
		p := make([]byte, random.IntN(1<<random.IntN(19)))
		_, _ = source.Read(p) // never fails
		if n, err := b.Write(p); n != len(p) || err != nil {
			t.Fatalf("Write of %d bytes = %d, %v", len(p), n, err)
		}
		all = append(all, p...)
		if b.String() != string(all[max(0, len(all)-keep):]) {
			t.Fatalf("after write %d, it does not hold the end of %d bytes", i, len(all))
		}
		if len(b.data) > 2*keep {
			t.Fatalf("after write %d, it has grown to %d bytes", i, len(b.data))
		}
	}
}

func TestConcurrentWritesStayWhole(t *testing.T) {
	var b Buffer
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				_, _ = b.Write([]byte("line\n")) // never fails
			}
		})
	}
	wg.Wait()
	if got := b.String(); got != strings.Repeat("line\n", 8000) {
		t.Errorf("got %d bytes, want 8000 whole lines", len(got))
	}
}

func TestLines(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a": "a", "a\nb\nc": "b\nc", "a\nb\nc\n\n": "b\nc", "a\r\nb\r\n": "a\nb", "a\n\nb": "\nb",
	} {
		if got := Lines(text, 2); got != want {
			t.Errorf("Lines(%q, 2) = %q, want %q", text, got, want)
		}
	}
}
