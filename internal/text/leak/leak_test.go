package leak

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

var values = []string{"sk-twomachine-ABCDEFGHIJKLMNOPQRSTUVWXYZ", "hunter2", `p@ss w%41rd/"+'<é>~~~???`, "first line\nsecond line"}

type writing struct {
	form Form
	text string
}

func wrap(text string, width int, with string) string {
	return regexp.MustCompile(fmt.Sprintf("(?s).{%d}", width)).ReplaceAllString(text, "${0}"+with)
}

func writings(value string) []writing {
	inJSON, _ := json.Marshal(value)
	inHex := hex.EncodeToString([]byte(value))
	all := []writing{
		{Plain, value}, {Plain, "100%" + value}, {Plain, string(inJSON)}, {Plain, fmt.Sprintf("%q", value)},
		{Hex, inHex}, {Hex, strings.ToUpper(inHex)}, {Hex, wrap(wrap(inHex, 2, " "), 48, "\n")},
		{URL, "%" + strings.TrimSuffix(wrap(inHex, 2, "%"), "%")},
	}
	if escaped := url.QueryEscape(value); escaped != value {
		all = append(all, writing{URL, escaped}, writing{URL, url.PathEscape(value)})
	}
	if !strings.Contains(value, "%") {
		all = append(all, writing{Plain, wrap(value, 5, "\r\n")},
			writing{Plain, wrap(value, 3, "\x1b[1;31m")}, writing{Plain, wrap(value, 1, "\x00")})
	}
	for _, before := range []string{"", "a", "u:", strings.Repeat("x", 50)} {
		standard := base64.StdEncoding.EncodeToString([]byte(before + value + "\n"))
		all = append(all, writing{Base64, wrap(standard, 76, "\n")}, writing{Base64, url.QueryEscape(standard)},
			writing{Base64, base64.RawURLEncoding.EncodeToString([]byte(before + value))})
	}
	return all
}

func TestEveryFormIsFoundAndMaskedHoweverItIsCut(t *testing.T) {
	t.Parallel()
	for _, value := range values {
		f := New(Secret{"OTHER", "another value that never shows"}, Secret{"KEY", value})
		for _, w := range writings(value) {
			want := []Finding{{"KEY", w.form}}
			for cut := range len(w.text) {
				var scanner Scanner
				scanner.SetFinder(f)
				fmt.Fprint(&scanner, "before ", w.text[:cut])
				scanner.Found()
				fmt.Fprint(&scanner, w.text[cut:], " after")
				if got := scanner.Found(); !slices.Equal(got, want) {
					t.Fatalf("%q cut at %d: found %v, want %v", w.text, cut, got, want)
				}
			}
			masked := f.Mask("before " + w.text + " after")
			if len(f.find([]byte(masked), new([]byte))) > 0 || !regexp.MustCompile(`(?s)^before .*\[masked KEY\].* after$`).MatchString(masked) {
				t.Errorf("%q is masked as %q", w.text, masked)
			}
		}
	}
}

func TestAValueAcrossTheEdgeOfABatch(t *testing.T) {
	if testing.Short() {
		t.Skip("the test takes several seconds")
	}
	value := values[0]
	f := New(Secret{"KEY", value})
	for _, edge := range []int{batch, batch + f.reach, batch + 2*f.reach} {
		for before := edge - len(value) - 1; before <= edge+1; before++ {
			padding := strings.Repeat(".", before)
			var out strings.Builder
			var scanner Scanner
			scanner.SetFinder(f)
			for part := range slices.Chunk([]byte(padding+value+padding), 4096) {
				_, _ = scanner.Write(part)
			}
			err := f.Copy(&out, iotest.HalfReader(strings.NewReader(padding+value+padding)))
			if err != nil || out.String() != padding+"[masked KEY]"+padding || len(scanner.Found()) != 1 {
				t.Fatalf("after %d bytes: %v, %q, %v", before, err, strings.Trim(out.String(), "."), scanner.Found())
			}
		}
	}
}

func TestOnlyLaterTextCounts(t *testing.T) {
	t.Parallel()
	var w Scanner
	w.SetFinder(New(Secret{"OTHER", "never shown"}))
	fmt.Fprintln(&w, "hunter2")
	w.SetFinder(New(Secret{"KEY", "hunter2"}))
	fmt.Fprintln(&w, "harmless")
	if len(w.Found()) != 0 {
		t.Fatal("what came before was held against it")
	}
	fmt.Fprintln(&w, "hunter2")
	if len(w.Found()) != 1 {
		t.Fatal("what came after was not")
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestWhatOnlyLooksLikeAValueIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := New(Secret{"A", "secret-token"}, Secret{"B", values[0]}, Secret{"C", "hunter2"}, Secret{"EMPTY", ""})
	random := noise(1 << 20)
	for _, text := range []string{
		"the secret token", "SECRET-TOKEN", "hunter 2", values[0][:15], string(random),
		base64.StdEncoding.EncodeToString(random), hex.EncodeToString(random),
	} {
		if f.Mask(text) != text {
			t.Errorf("%.40q was masked", text)
		}
	}
}

func TestOtherWaysToWriteAValue(t *testing.T) {
	t.Parallel()
	const key = "-----BEGIN KEY-----\nb3BlbnNzaC1rZXk\ndjEAAAAABG5vbmU\n-----END KEY-----"
	for text, value := range map[string]string{
		`k\u00e9y-\ud83d\udd11`:              "kéy-🔑",  // JSON as Python writes it
		`a\u002Bb/\u00E9\u003D`:              "a+b/é=", // and as .NET does
		strings.ReplaceAll(key, "\n", " "):   key,
		strings.ReplaceAll(key, "\n", "\n-"): key,
	} {
		var w Scanner
		w.SetFinder(New(Secret{"KEY", value}))
		fmt.Fprint(&w, text)
		if !slices.Equal(w.Found(), []Finding{{"KEY", Plain}}) {
			t.Errorf("in %q it found %v", text, w.Found())
		}
	}
}

func TestALongPieceIsMaskedButIsNoLeak(t *testing.T) {
	t.Parallel()
	f := New(Secret{"KEY", values[0]}, Secret{"PADDED", "x" + strings.Repeat(" ", 40) + "y"})
	for from := range len(values[0]) - 16 {
		for before := range 20 {
			margin := strings.Repeat(" ", before)
			text := margin + values[0][from:from+16] + "\n"
			var w Scanner
			w.SetFinder(f)
			fmt.Fprint(&w, text)
			if f.Mask(text) != margin+"[masked KEY]\n" || len(w.Found()) > 0 {
				t.Fatalf("%q is masked as %q, and it found %v", text, f.Mask(text), w.Found())
			}
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add("before %", "41 value", "\x1b[")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		finder, text := New(Secret{"K", value}), before+value+after
		var copied bytes.Buffer
		if err := finder.Copy(&copied, strings.NewReader(text)); err != nil || copied.String() != finder.Mask(text) {
			t.Fatalf("Copy gives %q, %v, and Mask %q", &copied, err, finder.Mask(text))
		}
		for between := range strings.SplitSeq(copied.String(), "[masked K]") {
			if strings.Trim(value, "\n") == value && value != "" && strings.Contains(between, value) {
				t.Fatalf("%q is still in %q", value, &copied)
			}
		}
	})
}

func BenchmarkWatcher(b *testing.B) {
	var w Scanner
	w.SetFinder(New(Secret{"A", values[0]}, Secret{"B", values[0] + "B"}, Secret{"C", values[0] + "C"}))
	data := []byte(base64.StdEncoding.EncodeToString(noise(24 << 10)))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		_, _ = w.Write(data)
	}
}
