package fault

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/topology"
)

func TestParse(t *testing.T) {
	for line, after := range map[string]int64{"heal": 0, "loss 5%": 0, "reset after 1MiB": 1 << 20, "rate 1mbit after 2kb": 2000} {
		if order, err := Parse(strings.Fields(line)); err != nil || order.Apply == nil || order.After != after {
			t.Errorf("%q gave %+v, error %v", line, order, err)
		}
	}
	for line, want := range map[string]string{
		"": "lacks its FAULT", "stal": "stall", "delay": "lacks its round trip", "loss 101%": "not a percentage",
		"drop now": "too many", "drop after": "lacks its SIZE", "drop after 0": "not a size", "drop after 1 2": "too many",
	} {
		if _, err := Parse(strings.Fields(line)); !errors.As(err, new(topology.Problems)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", line, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"delay 50ms after 1.5MiB", "loss 99.5%", "rate 10mbit/s", "reset after 9999999999g"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Fields(line)
		order, err := Parse(words)
		if problems, _ := errors.AsType[topology.Problems](err); err != nil && (len(problems) != 1 || problems[0].Fix == "") {
			t.Errorf("an error with no fix: %v", err)
		}
		if err == nil && (order.Apply == nil || slices.Contains(words, "after") != (order.After > 0)) {
			t.Errorf("%q gave %+v", line, order)
		}
		for _, word := range words {
			percent, _ := parsePercent(word)
			rate, notRate := parseRate(word)
			delay, _ := parseDelay(word)
			if !(percent >= 0 && percent <= 100) || notRate == nil && rate < 1 || delay < 0 {
				t.Errorf("%q is taken as %v%%, %d bit/s or %v", word, percent, rate, delay)
			}
		}
	})
}
