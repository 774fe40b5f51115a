//go:build linux

package proc

import "testing"

func TestParseSignal(t *testing.T) {
	for name, want := range map[string]int{"term": 15, "SIGTERM": 15, "9": 9, "SIGRTMIN+3": 37, "RTMIN": 34, "RTMAX-1": 63, "IOT": 6, "FOO": 0,
		"": 0} {
		if got := ParseSignal(name); int(got) != want {
			t.Errorf("%q is signal %d, want %d", name, got, want)
		}
	}
}
