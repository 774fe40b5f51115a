package topology_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/topology"
)

func oddLab(t *testing.T, layout topology.Layout) *topology.Topology {
	top := &topology.Topology{Machines: []topology.Machine{
		{Name: "laptop", Role: topology.Surface},
		{Name: "a", Role: topology.Engine},
		{Name: "b", Role: topology.Engine, Image: topology.Image{Name: "app"}, Workspace: "/app"},
		{Name: "c", Role: topology.Engine, Image: topology.Image{Name: "app"}, Home: "/home/app", Workspace: "/home/app/src"},
		{Name: "model", Role: topology.Model},
	}}
	if err := top.ApplyDefaults(layout); err != nil {
		t.Fatal(err)
	}
	return top
}

func TestTraitsThatAreRefusedOrLeftOff(t *testing.T) {
	for given, want := range map[string]string{
		"a=baner":                          "unknown trait \"baner\"\n  fix: use one of: spaced-paths, symlinked-paths,",
		"model=banner":                     "name one of: laptop, a, b, c",
		"a=full-home a=readonly-home":      "a cannot have readonly-home: it conflicts with full-home",
		"a=short-path engine=missing-home": "a cannot have missing-home: it conflicts with short-path",
		"c=missing-home":                   "its workspace is in its home",
		"c=full-home":                      "whose files a small disk would hide",
		"c=long-paths":                     "its home and workspace are folders of its image",
		"b=long-paths":                     "long-paths leaves /app on b as it is",
		"surface=banner":                   "banner is left off laptop: nothing logs in to a surface",
	} {
		top := oddLab(t, topology.Distinct)
		var said string
		for pair := range strings.FieldsSeq(given) {
			machine, trait, _ := strings.Cut(pair, "=")
			if err := top.AddTrait(machine, topology.Trait(trait), topology.Pos{File: "f", Line: 1}); err != nil {
				said = err.Error()
			}
		}
		said += top.Warnings.Error()
		if !strings.HasPrefix(said, "f:1: ") || !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", given, said, want)
		}
	}
}

func TestATraitIsAddedOnceAndTheControlKeepsItsPaths(t *testing.T) {
	for layout, want := range map[topology.Layout]string{topology.Distinct: "/opt/a-home with spaces", topology.Same: "/opt/shared-home"} {
		top := oddLab(t, layout)
		for range 2 {
			if err := top.AddTrait("a", topology.SpacedPaths, topology.Pos{}); err != nil {
				t.Fatal(err)
			}
		}
		equal(t, "the home", top.Machine("a").Home, want)
	}
}

func TestSettingsMoveWithTheirFolder(t *testing.T) {
	top := oddLab(t, topology.Distinct)
	m := top.Machine("a")
	m.Env = []string{"PATH=/bin:/opt/a-home/bin:/opt/a-home", "FLAGS=--dir=/opt/a-home/x/", "OTHER=/opt/a-homely"}
	m.Command.Args = []string{"sh", "-c", "cat /opt/a-home/x"}
	if err := top.AddTrait("a", topology.SpacedPaths, topology.Pos{}); err != nil {
		t.Fatal(err)
	}
	equal(t, "the variables", m.Env, []string{
		"PATH=/bin:/opt/a-home with spaces/bin:/opt/a-home with spaces", "FLAGS=--dir=/opt/a-home with spaces/x/", "OTHER=/opt/a-homely",
	})
	equal(t, "the warning", top.Warnings[0].Message, `spaced-paths moves /opt/a-home on a, but not within "cat /opt/a-home/x"`)
}
