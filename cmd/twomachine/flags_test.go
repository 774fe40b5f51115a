package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/scenario/execute"
	"github.com/twomachine/twomachine/internal/scenario/syntax"
)

func FuzzShard(f *testing.F) {
	for _, seed := range []string{"2/4", "0/1", "5/4", "1/99999999999999999999", "1/2/3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var shard, again shardFlag
		if shard.Set(text) == nil && (shard.index < 1 || shard.index > shard.of || again.Set(shard.String()) != nil || again != shard) {
			t.Errorf("%q is taken as %v, and that as %v", text, shard, again)
		}
	})
}

// A tag and its negation part the scenarios in two, and a negation always wins.
func FuzzTags(f *testing.F) {
	f.Add("slow", "slow net", "net")
	f.Add("a", "", "!b")
	f.Fuzz(func(t *testing.T, tag, own, others string) {
		s := &execute.Scenario{Scenario: syntax.Scenario{Tags: strings.Fields(own)}}
		takes := func(tags ...string) bool { return !(&suite{tags: tags}).excludes(s) }
		has := slices.Contains(s.Tags, tag)
		if !strings.HasPrefix(tag, "!") && (takes(tag) != has || takes("!"+tag) == has ||
			has && takes(append(strings.Fields(others), "!"+tag)...)) {
			t.Errorf("%q and %q choose wrongly among %q", tag, others, own)
		}
	})
}

func FuzzPlace(f *testing.F) {
	for _, seed := range []string{"engine:~/a:b", "./a:b", "/a", ":a", "engine:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		place, err := parsePlace(arg)
		onHost := place.Machine == "" && strings.HasPrefix(place.Path, "/") && strings.HasSuffix(place.Path, arg)
		onMachine := place.Machine+":"+place.Path == arg && !strings.Contains(place.Machine, "/")
		if err == nil && !onHost && !onMachine {
			t.Errorf("%q is taken as %+v", arg, place)
		}
	})
}
