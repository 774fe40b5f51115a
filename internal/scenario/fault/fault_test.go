package fault

import (
	"errors"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/topology"
)

func TestParse(t *testing.T) {
	for line, after := range map[string]int64{
		"heal": 0, "loss 5%": 0, "reset after 1MiB": 1 << 20, "rate 1mbit after 2kb": 2000,
		"forget": 0, "mtu 68": 0, "wait": 0, "delay 1s one-way after 5": 5, "crash engine after 1": 1, "kill engine scp after 2": 2,
	} {
		if order, err := Parse(strings.Fields(line)); err != nil || order.Apply == nil || order.After != after {
			t.Errorf("%q gave %+v, error %v", line, order, err)
		}
	}
	for line, want := range map[string]string{
		"": "lacks its FAULT", "stal": "stall", "delay": "lacks its round trip", "loss 101%": "not a percentage",
		"drop now": "too many", "drop after": "lacks its SIZE", "drop after 0": "not a size", "drop after 1 2": "too many",
		"heal one-way": "cannot be one-way", "drop after 1 one-way": "before after SIZE", "mtu 0": "at least 68", "mtu 65536": "not a size",
		"crash engine": "needs after SIZE", "crash after 1": "lacks its machine", "kill engine after 1": "or its NAME",
		"wait after 1": "takes no SIZE", "move engine": "write: move M",
	} {
		if _, err := Parse(strings.Fields(line)); !errors.As(err, new(topology.Problems)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", line, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"delay 50ms after 1.5MiB", "loss 99.5%", "rate 10mbit/s", "reset after 9999999999g", "kill a b after 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Fields(line)
		order, err := Parse(words)
		if problems, _ := errors.AsType[topology.Problems](err); err != nil && (len(problems) != 1 || problems[0].Fix == "") {
			t.Errorf("an error with no fix: %v", err)
		}
		if err == nil && (order.Apply == nil || (len(words) > 2 && words[len(words)-2] == After) != (order.After > 0)) {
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
