package machines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

func TestSweepFindsWhatHides(t *testing.T) {
	t.Parallel()
	lab := start(t, plan(t, `
services:
  surface: {}
  engine: {command: [sleep, "999"]}
networks: {default: {internal: true}}
`))
	surface := lab.Machine("surface")
	type place struct {
		machine string
		viaSSH  bool
	}
	hiders := map[string]place{
		"sleep 101 &":                     {"surface", false},
		"setsid sleep 102 >/dev/null &":   {"surface", false},
		"( (sleep 103 &) & )":             {"surface", false},
		"env -i setsid nohup sleep 104 &": {"surface", false},
		"ssh engine '(env -i setsid sleep 105 >/dev/null 2>&1 &)'":    {"engine", true},
		"ssh engine ssh engine 'sleep 106 \\>/dev/null 2\\>\\&1 \\&'": {"engine", true},
	}
	for line := range hiders {
		sh(t, surface, line)
	}
	// With no variable to carry the step, the login is known only to be one.
	sh(t, surface, "env -i ssh engine 'sleep 107 >/dev/null 2>&1 &'")
	labtest.Await(t, "each to have become a sleep", func() bool {
		here, _ := surface.Processes(t.Context())
		there, _ := lab.Machine("engine").Processes(t.Context())
		all := slices.Concat(here, there)
		return len(all) == 8 && !slices.ContainsFunc(all, func(p machines.Process) bool { return p.Names[0] != "sleep" })
	})

	leftovers, err := lab.Sweep(t.Context())
	must(t, err)
	for _, p := range leftovers {
		want, known := hiders[p.Step]
		if p.Args[1] == "107" {
			want, known = place{"engine", true}, p.Step == ""
		} else if !strings.Contains(p.Step, p.Args[1]) {
			known = false
		}
		if !known || want != (place{p.Machine, p.ViaSSH}) || p.User != p.Machine+"-user" {
			t.Errorf("wrongly reported: %+v", p)
		}
	}
	if len(leftovers) != 7 {
		t.Errorf("found %d leftovers, want 7: %+v", len(leftovers), leftovers)
	}
	prints(t, surface, "pgrep -a sleep; ssh engine pgrep -a sleep | cut -d' ' -f2-", "sleep 999")
	if again, err := lab.Sweep(t.Context()); len(again) > 0 || err != nil {
		t.Errorf("a second sweep found %+v, error %v", again, err)
	}

	t.Run("one that keeps forking", func(t *testing.T) {
		must(t, surface.WriteFile(t.Context(), "hop", []byte("#!/bin/sh\necho >>hops\nsetsid ./hop &\n"), 0o755))
		sh(t, surface, "./hop; until [ $(wc -l <hops) -gt 20 ]; do :; done")
		leftovers, err := lab.Sweep(t.Context())
		must(t, err)
		if len(leftovers) == 0 {
			t.Error("it was not reported")
		}
		// A hopper that lived on would use up process numbers between these two.
		var first, second int
		_, err = fmt.Sscan(sh(t, surface, "sh -c 'echo $$'; cat hops >/dev/null; wc -l <hops >before; ssh engine true; wc -l <hops | "+
			"cmp - before; sh -c 'echo $$'"), &first, &second)
		if must(t, err); second-first > 8 {
			t.Errorf("process numbers went from %d to %d", first, second)
		}
	})
}
