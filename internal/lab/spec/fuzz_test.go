package spec

import (
	"net/netip"
	"strings"
	"testing"
)

// An address moves with its subnet whatever text is around it, and the text of
// other addresses stays.
func FuzzMovedText(f *testing.F) {
	f.Add("DB=10.5.0.2:5432,10.6.0.2,1.10.5.0.2", byte(2))
	f.Add("[fd00:5::2]:80 abcd::", byte(255))
	f.Fuzz(func(t *testing.T, text string, host byte) {
		ms := Moves{
			{netip.MustParsePrefix("10.5.0.0/24"), netip.MustParsePrefix("10.213.7.0/24")},
			{netip.MustParsePrefix("fd00:5::/64"), netip.MustParsePrefix("fd77:1::/64")},
		}
		moved := ms.Text(text)
		if moved != text && !strings.Contains(text, "10.5.0.") && !strings.Contains(strings.ToLower(text), "fd00:") {
			t.Errorf("%q became %q", text, moved)
		}
		from, to := netip.AddrFrom4([4]byte{10, 5, 0, host}).String(), netip.AddrFrom4([4]byte{10, 213, 7, host}).String()
		if got := ms.Text(text + "=" + from + "," + text); got != moved+"="+to+","+moved {
			t.Errorf("%s amid %q became %q", from, text, got)
		}
	})
}
