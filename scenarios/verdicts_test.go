package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

func TestAJobThatNeverRanFailsItsScenario(t *testing.T) {
	t.Parallel()
	for _, job := range []string{"start j surface$ no-such-program", "terminal j surface$ /etc/passwd", "start j surface$ cat <(echo)"} {
		fails(t, job+"\n! running surface\n"+alone, "s.txtar:1: "+job, "wanted: the job j to run")
	}
	const meant = "start j surface$ no-such-program\nexpect j 'not found'\neventually ! running surface\n" + alone
	result, out := transcript(t, meant, scenarios.Options{})
	labtest.Contains(t, out, "warning: s.txtar:1: the job j ended with status 127")
	if result.Outcome != scenarios.Passed {
		t.Error(out)
	}
}

func TestAWarningAtRunTimeFailsOnlyAStrictRun(t *testing.T) {
	t.Parallel()
	const text = "! surface$ no-such-program | grep x\n" + alone
	for want, opts := range map[scenarios.Outcome]scenarios.Options{scenarios.Passed: {Repeat: 2}, scenarios.Failed: {Strict: true}} {
		result, out := transcript(t, text, opts)
		if strings.Count(out, "this step shows nothing") != 1 || result.Outcome != want {
			t.Errorf("want it %s:\n%s", want, out)
		}
	}
}

// This test does not run in parallel, because the moment at which start returns depends on timing.
func TestStartReturnsOnceItsProgramRuns(t *testing.T) {
	const round = `start j surface$ sleep 100
running surface sleep
kill surface sleep
! wait j
terminal j surface$ cd /tmp && env A=1 nohup yes >/dev/null
running surface yes
kill surface yes
! wait j
start j surface$ cat | sort
running surface sort
press j ctrl-d
wait j
`
	if result, out := transcript(t, strings.Repeat(round, 15)+alone, scenarios.Options{}); result.Outcome != scenarios.Passed {
		t.Error(out)
	}
}

func TestEachRoundMountsNewCopiesOfTheScenariosFiles(t *testing.T) {
	t.Parallel()
	_, out := transcript(t, `! exists surface:/data/mark
contains surface:/single -exact first
surface# touch /data/mark; echo second >>/single
exists surface:/again/mark
-- data/seed --
-- single --
first
-- compose.yaml --
services:
  surface: {network_mode: none, volumes: ['./data:/data', './data:/again:ro', './single:/single']}
`, scenarios.Options{Repeat: 3, Parallel: 2})
	labtest.Contains(t, out, "3 passed")
}

func TestOutputIsWithheldWhileASecretHasNoValue(t *testing.T) {
	t.Parallel()
	const made = "surface$ echo hunt$(echo er2-and-more) | tee token\n"
	for _, steps := range []string{
		"contains surface:token other\nsurface$ cat token\ncapture TOKEN\n",
		"stdout -exact other\nsurface$ cat token\ncapture TOKEN\n",
		"capture TOKEN -re 'token: (.*)'\n",
		"capture RAW\nstart j surface$ sh -c 'sleep 100; :' $RAW\nexists surface:$RAW\nsurface$ cat token\ncapture TOKEN\n",
		"surface$ false\nartifact surface:token\nsurface$ cat token\ncapture RAW\nenv TOKEN=$RAW\n",
	} {
		kept := t.TempDir()
		result, out := transcript(t, made+steps+"secret TOKEN\n"+alone, scenarios.Options{Verbose: true, ArtifactDir: kept})
		labtest.Contains(t, out, "| [withheld]", "the steps stopped before the secret TOKEN had a value")
		if files, _ := os.ReadDir(kept); strings.Contains(out+result.Reason, "hunter") || len(files) > 0 {
			t.Errorf("it kept %v, and said: %s\n%s", files, result.Reason, out)
		}
	}
	// What has been printed is enough to find this one's value, so the rest is shown.
	fails(t, made+"status 1\ncapture RAW\nenv TOKEN=$RAW\nsecret TOKEN\n"+alone, "| [masked TOKEN]")
}

func TestAMaskedArchiveCanStillBeRead(t *testing.T) {
	t.Parallel()
	kept := t.TempDir()
	_, out := transcript(t, "surface$ echo $OWN >a; echo second >b; tar cf t.tar a b\nartifact surface:t.tar\n"+alone,
		scenarios.Options{ArtifactDir: kept})
	labtest.Contains(t, out, "warning: a secret was overwritten in ", "PASS")
	members := labtest.Output(t, "tar", "xOf", filepath.Join(kept, "s/surface-line2/t.tar"))
	if !strings.HasPrefix(members, "[masked OWN]***") || !strings.Contains(members, "*\nsecond") {
		t.Errorf("the archive holds %q", members)
	}
}

func TestAProvidersKeyCanBeASecretWithNoModel(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "s.txtar")
	labtest.Write(t, file, []byte("Evidence: real-provider\nsecret OPENAI_API_KEY\n-- compose.yaml --\nservices: {engine: {}}\n"))
	s, err := scenarios.Load(t.Context(), file, compose.Options{})
	labtest.Must(t, err)
	labtest.Must(t, s.Close())
}

func TestWhatCouldBeMeantPassesWithAWarning(t *testing.T) {
	t.Parallel()
	result, out := transcript(t, `Programs: curl
env SUB=
surface$ touch a; mkdir d
copy surface:a surface:d/$SUB
exists surface:d/$SUB
stdout -re "^$SUB"
capture PREFIX
same surface:d/$PREFIX surface:d
engine$ curl -s -w '%{http_code}' $OPENAI_BASE_URL/messages -H 'X-Api-Key: wrong' -d '{"messages": [{"content": "hello"}]}'
stdout 401
model refused 1
! model saw hello
`, scenarios.Options{})
	labtest.Contains(t, out, "s.txtar:4: $SUB is empty", "s.txtar:5: $SUB", "s.txtar:6: $SUB", "s.txtar:8: $PREFIX", "s.txtar:12: the text")
	if result.Outcome != scenarios.Passed {
		t.Error(out)
	}
}

func TestAJobThatMayNotHaveRunIsWarnedOf(t *testing.T) {
	t.Parallel()
	result, out := transcript(t, `start j surface$ sh nosuch.sh
start k surface$ cd nodir && ./server
start l surface$ nosuch | tee log
start m surface$ false
eventually ! running surface
`+alone, scenarios.Options{})
	labtest.Contains(t, out, "s.txtar:1: the job j ended", "s.txtar:2: the job k ended", "the program nosuch was not found")
	if result.Outcome != scenarios.Passed || strings.Contains(out, "the job m ended") {
		t.Error(out)
	}
}
