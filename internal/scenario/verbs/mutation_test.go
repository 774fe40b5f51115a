package scenarios

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

// A mutant is a scenario that passes, with one thing broken.
type mutant struct {
	verb, how, text string
	// line is the step's. A failure before it would not be the mutation's doing.
	line int
}

// A mutation returns the ways in which it can break one step.
type mutation func(random *rand.Rand, step string, v *verb) []string

// slip makes one typing mistake in a word, after its first letter.
func slip(random *rand.Rand, word string) string {
	if len(word) < 3 {
		return word + "z"
	}
	i := 1 + random.IntN(len(word)-2)
	slips := []string{word[:i] + word[i+1:], word[:i] + "z" + word[i:], word[:i] + word[i+1:i+2] + word[i:i+1] + word[i+2:]}
	slips = slices.DeleteFunc(slips, func(s string) bool { return s == word })
	return slips[random.IntN(len(slips))]
}

// rewriting changes each match of the pattern's group in turn.
func rewriting(pattern string, change func(*rand.Rand, string) string) mutation {
	re := regexp.MustCompile(pattern)
	return func(random *rand.Rand, step string, _ *verb) (broken []string) {
		for _, at := range re.FindAllStringSubmatchIndex(step, -1) {
			broken = append(broken, step[:at[2]]+change(random, step[at[2]:at[3]])+step[at[3]:])
		}
		return broken
	}
}

func becoming(format string) func(*rand.Rand, string) string {
	return func(_ *rand.Rand, old string) string { return strings.ReplaceAll(format, "@", old) }
}

// where limits a mutation to some steps.
func where(applies func(step string, v *verb) bool, m mutation) mutation {
	return func(random *rand.Rand, step string, v *verb) []string {
		if !applies(step, v) {
			return nil
		}
		return m(random, step, v)
	}
}

func isNegated(step string, _ *verb) bool { return strings.HasPrefix(step, "! ") }

func isPositiveCheck(step string, v *verb) bool {
	return v.kind&answers != 0 && v.name != promptName && !isNegated(step, v)
}

var mutations = map[string]mutation{
	"written in a heading": rewriting(`^(.*)`, func(random *rand.Rand, step string) string {
		return phaseWords[random.IntN(len(phaseWords))] + " " + step
	}),
	"a misspelt verb":           rewriting(`^(?:! |eventually )?(?:model )?([a-z]+)`, slip),
	"a misspelt machine":        rewriting(`[ "](surface|engine)[$: ]`, slip),
	"a misspelt variable":       rewriting(`\$(\w+)`, slip),
	"a lost quote":              where(func(_ string, v *verb) bool { return v.name != "skip" }, rewriting(`(['"])[^'"]*$`, becoming(""))),
	"lost quotes":               where(isPositiveCheck, rewriting(`('[\w ]+ \w+')$`, func(_ *rand.Rand, s string) string { return strings.Trim(s, "'") })),
	"curly quotes":              where(isNegated, rewriting(`(['"].*['"])$`, func(_ *rand.Rand, s string) string { return "“" + s[1:len(s)-1] + "”" })),
	"single quotes":             rewriting(`("[^"]*\$(?:surface|engine)_[^"]*")`, func(_ *rand.Rand, s string) string { return strings.ReplaceAll(s, `"`, "'") }),
	"? for !":                   where(func(_ string, v *verb) bool { return v.kind&acts == 0 }, rewriting(`^(!) `, becoming("?"))),
	"no space after !":          rewriting(`^(! )`, becoming("!")),
	"a wildcard":                rewriting(`^! (?:exists|running) .*(\w)"?$`, becoming("*")),
	"an unfinished command":     rewriting(`\w\$ (.*)`, becoming("if @; then :")),
	"syntax that only bash has": rewriting(`^! \w+\$ (.*)`, becoming("@ <(true)")),
	"a misspelt program":        rewriting(`\w\$ (?:.*; |\w+=\w+ )?(?:\./)?(cat|ls|ssh|ask|head|tail|touch|test)\b`, becoming("@zz")),
	"a lost !":                  rewriting(`^(! )`, becoming("")),
	"an added !":                where(func(step string, v *verb) bool { return !isNegated(step, v) }, rewriting(`^(?:eventually )?()`, becoming("! "))),
	"a wrong number":            where(isPositiveCheck, rewriting(`\b(\d+)\b`, becoming("@1"))),
	"a wrong value":             where(isPositiveCheck, rewriting(` .*?(\w\w+)\W*$`, becoming("@zz"))),
}

// effects holds, for each verb that gives no answer, a rewriting of its step
// that must change the result. Most are simply left out.
var effects = map[string]string{
	"timeout": "timeout 1ns", "secret": "secret TOKEN\nsurface$ echo $TOKEN", "artifact": "artifact engine:absent", "skip": "surface$ false",
}

func verbOf(step string) *verb {
	c := &cursor{parser: &parser{scenario: &Scenario{}}, text: step}
	c.parsePrefixes(&manner{})
	v, _ := c.findVerb()
	return v
}

func mutantsOf(random *rand.Rand, text string) (mutants []mutant) {
	script, files, _ := strings.Cut(text, "\n-- ")
	if files != "" {
		files = "-- " + files
	}
	lines := strings.Split(strings.TrimSpace(script), "\n")
	for i, step := range lines {
		v := verbOf(step)
		if v == nil {
			continue // a header
		}
		add := func(how, replacement, files string) {
			changed := slices.Concat(lines[:i], []string{replacement}, lines[i+1:], []string{files})
			mutants = append(mutants, mutant{v.name, how + ": " + replacement, strings.Join(changed, "\n"), i + 1})
		}
		for _, how := range slices.Sorted(maps.Keys(mutations)) {
			for _, broken := range mutations[how](random, step, v) {
				add(how, broken, files)
			}
		}
		// A setting is left alone, since a file may have such a line and it checks nothing.
		if !slices.Contains([]string{"env", "timeout", "skip", "capture"}, v.name) {
			add("written below a file", "# "+step, files+"-- surface:last --\ntext\n"+step+"\n")
		}
		if v.kind&answers == 0 {
			add("without its effect", effects[v.name], files)
		}
	}
	for _, at := range regexp.MustCompile(`(?m)^-- (\w+:)`).FindAllStringSubmatchIndex(text, -1) {
		mutants = append(mutants,
			mutant{how: "a file with no machine", text: text[:at[2]] + text[at[3]:]},
			mutant{how: "a marker with no space", text: text[:at[2]-1] + text[at[2]:]})
	}
	return mutants
}

// saved loads a scenario, and returns nil if it is refused or warned about.
func saved(t *testing.T, text string) *Scenario {
	file := filepath.Join(t.TempDir(), "s.txtar")
	labtest.Write(t, file, []byte(text))
	s, err := Load(t.Context(), file, compose.Options{})
	if err != nil {
		return nil
	}
	t.Cleanup(func() { labtest.Must(t, s.Close()) })
	if len(s.Warnings) > 0 {
		return nil
	}
	return s
}

// shortenWaits keeps a mutant from waiting long for what never comes. Steps
// before the broken one keep their time, so that a busy host does not fail them.
func shortenWaits(s *Scenario, from int) {
	for i := range s.steps {
		if st, act := &s.steps[i], s.steps[i].act; st.line < from {
			st.act = func(ctx context.Context, p *play) (answer, error) {
				if i+1 < len(s.steps) && s.steps[i+1].line >= from {
					p.stepTimeout = 5 * time.Second
				}
				return act(ctx, p)
			}
		}
	}
}

// TestNoMutantSurvives breaks each step of some passing scenarios in many ways.
// Each mutant must be refused, be warned about, or fail. Of those that need a lab,
// the nightly run tries all, and any other run one for each verb.
func TestNoMutantSurvives(t *testing.T) {
	files, err := Find("testdata/mutate")
	labtest.Must(t, err)
	random := rand.New(rand.NewPCG(13, 0))
	var originals []*Scenario
	var mutants []mutant
	for _, file := range files {
		text, err := os.ReadFile(file)
		labtest.Must(t, err)
		if originals = append(originals, saved(t, string(text))); slices.Contains(originals, nil) {
			t.Fatalf("%s is refused or warned about", file)
		}
		mutants = append(mutants, mutantsOf(random, string(text))...)
	}
	random.Shuffle(len(mutants), func(i, j int) { mutants[i], mutants[j] = mutants[j], mutants[i] })
	var caught int
	var toRun []*Scenario
	mutantOf, covered := map[*Scenario]mutant{}, map[string]bool{}
	for _, m := range mutants {
		switch s := saved(t, m.text); {
		case s == nil:
			caught++
		case labtest.Nightly || !covered[m.verb]:
			shortenWaits(s, m.line)
			toRun, mutantOf[s], covered[m.verb] = append(toRun, s), m, true
		}
	}
	for _, v := range append(verbs, promptVerb) {
		// Of these pairs, either without the other is refused.
		if !covered[v.name] && !slices.Contains([]string{"freeze", "thaw", "crash", "boot"}, v.name) {
			t.Errorf("no mutant of %s gets as far as a lab; use the verb in a scenario in testdata/mutate", v.name)
		}
	}
	labtest.Client(t)
	daemon, err := machines.Connect(t.Context(), machines.Options{Reuse: true})
	labtest.Must(t, err)
	defer func() { labtest.Must(t, daemon.Close()) }()
	opts := Options{Daemon: daemon, Strict: true, Parallel: 3, ArtifactDir: t.TempDir()}
	results, err := Run(t.Context(), append(originals, toRun...), opts)
	labtest.Must(t, err)
	for _, r := range results {
		switch m, isMutant := mutantOf[r.Scenario]; {
		case !isMutant && r.Outcome != Passed && r.Outcome != Skipped:
			t.Errorf("an original %s: %s", r.Outcome, r.Reason)
		case isMutant && (r.Outcome != Failed || r.Line < m.line):
			t.Errorf("a mutant %s (%s): line %d, %s\n%s", r.Outcome, r.Reason, m.line, m.how, m.text)
		}
	}
	t.Logf("%d mutants: %d refused or warned about, and %d of the other %d run", len(mutants), caught, len(toRun), len(mutants)-caught)
}
