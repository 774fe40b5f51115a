package scenarios

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

// TestStepsThatMustFail plays every step of each file in one lab, and goes on
// after a failure. A step must fail if "#! TEXT" lines follow it, with each TEXT
// in what is said of it, and must otherwise pass, with no doubt.
func TestStepsThatMustFail(t *testing.T) {
	labtest.Client(t)
	files, err := filepath.Glob("testdata/fail/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no files", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			labtest.Must(t, err)
			lines := strings.Split(string(text), "\n")
			p := startPlay(t, file)
			p.sink = func(e events.Event) {
				if ended, isStep := e.(events.StepEnded); isStep {
					checkStep(t, ended, lines[ended.Line:])
				}
			}
			for i := range p.scenario.steps {
				p.step = &p.scenario.steps[i]
				p.emit(p.playStep(t.Context()))
			}
		})
	}
}

func startPlay(t *testing.T, file string) *play {
	s, err := Load(t.Context(), file, compose.Options{})
	labtest.Must(t, err)
	daemon, err := machines.Connect(t.Context(), machines.Options{})
	labtest.Must(t, err)
	labtest.Must(t, daemon.Prepare(t.Context(), s.Topology)[0])
	p := newPlay(s, daemon, func(events.Event) {}, func() (string, error) { return t.TempDir(), nil })
	p.strict = true
	labtest.Must(t, p.startLab(t.Context(), s.Topology))
	p.background = context.WithoutCancel(t.Context())
	t.Cleanup(func() {
		labtest.Must(t, p.lab.Close())
		p.release()
		labtest.Must(t, daemon.Close())
		labtest.Must(t, s.Close())
	})
	return p
}

func checkStep(t *testing.T, ended events.StepEnded, following []string) {
	t.Helper()
	var said string
	if f := ended.Failure; f != nil {
		said = string(ended.Outcome) + "; " + f.Summary()
		for _, text := range append(f.Evidence, ended.Output...) {
			said += "\n" + text.Name + ": " + text.Body
		}
	}
	var wanted int
	for _, line := range following {
		want, found := strings.CutPrefix(strings.TrimSpace(line), "#! ")
		if !found {
			break
		}
		if wanted++; !strings.Contains(said, want) {
			t.Errorf("line %d: %s\nwant: %s\n got: %s", ended.Line, ended.Text, want, said)
		}
	}
	if wanted == 0 && said != "" {
		t.Errorf("line %d: %s\nfailed: %s", ended.Line, ended.Text, said)
	}
}
