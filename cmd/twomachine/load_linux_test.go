//go:build nightly

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// busy uses each cache and each kind of object, and leaves a machine frozen.
const busy = `Programs: rsync
Go: ./hello
surface$ hello | ssh engine 'cat >greeting; sleep 300 >/dev/null 2>&1 &'
surface$ rsync engine:greeting /named/
surface$ grep hello /named/greeting
link surface engine reset
crash db
boot db
freeze engine
-- compose.yaml --
services:
  surface: {volumes: [/anonymous, "named:/named"], user: root}
  engine: {}
  model: {}
  db: {image: BUSYBOX, command: sleep 300, stop_signal: KILL, x-twomachine: {pid1: true}}
volumes: {named: {}}
`

// A bare place is a daemon, a cache and a temporary folder that nothing else uses.
type barePlace struct {
	t         *testing.T
	client    *docker.Client
	dir, temp string
	env       []string
}

func newBarePlace(t *testing.T) *barePlace {
	labtest.Program(t, "rsync")
	t.Setenv("DOCKER_HOST", labtest.OwnDaemon(t).Unix())
	p := &barePlace{t: t, client: labtest.Client(t), temp: t.TempDir()}
	p.env = []string{"TMPDIR=" + p.temp, "TWOMACHINE_CACHE=" + t.TempDir()}
	scenario := strings.ReplaceAll(busy, "BUSYBOX", labtest.BusyBox(t))
	p.dir = folder(t, "a.txtar", scenario, "b.txtar", scenario, "go.mod", "module example\n",
		"hello/main.go", "package main\n\nimport \"os\"\n\nfunc main() { os.Stdout.WriteString(\"hello\\n\") }\n")
	return p
}

func (p *barePlace) begin(args ...string) *background {
	return begin(p.t, p.dir, slices.Concat(p.env, args)...)
}

// left names all that is on the daemon, with a label or none, but for its own
// networks and one whole copy of each cached thing.
func (p *barePlace) left() []string {
	cached, err := p.client.List(p.t.Context(), docker.CompleteLabel, docker.KindVolume)
	must(p.t, err)
	usual := []string{"bridge", "host", "none"}
	for _, marker := range cached {
		usual = append(usual, marker.Name, marker.Labels[docker.CompleteLabel])
	}
	all := labtest.Output(p.t, "sh", "-ec", `docker ps -a --format {{.Names}}; docker network ls --format {{.Name}}; docker volume ls -q`)
	return slices.DeleteFunc(strings.Fields(all), func(name string) bool { return slices.Contains(usual, name) })
}

func (p *barePlace) wantNothingLeft() {
	p.t.Helper()
	if files, _ := os.ReadDir(p.temp); len(files)+len(p.left()) > 0 {
		p.t.Fatalf("left on the daemon: %v; in the temporary folder: %v", p.left(), files)
	}
}

func TestNightlyEightProcessesFromColdCaches(t *testing.T) {
	p := newBarePlace(t)
	p.env = append(p.env, "GOCACHE="+t.TempDir())
	var runs []*background
	began := time.Now()
	for range 8 {
		runs = append(runs, p.begin("run"))
	}
	for _, run := range runs {
		run.end(t, 0)
		contains(t, run.seen, "2 passed")
	}
	t.Logf("all had ended after %.0f s", time.Since(began).Seconds())
	p.wantNothingLeft()
}

func TestNightlyKilledAtAnyMoment(t *testing.T) {
	for seed, watcherToo := range []bool{false, true} {
		t.Run(fmt.Sprint("the watcher too: ", watcherToo), func(t *testing.T) {
			p, random := newBarePlace(t), rand.New(rand.NewPCG(uint64(seed), 0))
			var took [2]time.Duration // from cold caches, and from warm ones
			for i := range took {
				began := time.Now()
				p.begin("run").end(t, 0)
				if t.Failed() {
					return
				}
				took[i] = time.Since(began)
			}
			var hadLeft int
			for round := 0; round < 50; {
				span := took[1]
				if round%5 == 0 {
					p.begin("prune", "--cache").end(t, 0)
					span = took[0]
					labtest.BusyBox(t)
				}
				moment := time.Duration(random.Float64() * float64(span))
				if killed, left := p.killAt(moment, watcherToo); killed {
					t.Logf("at %v of %v, %d objects were there", moment.Round(time.Millisecond), span.Round(time.Millisecond), left)
					round, hadLeft = round+1, hadLeft+min(left, 1)
				}
				p.begin("run", "a.txtar").end(t, 0)
				p.wantNothingLeft()
			}
			if hadLeft < 25 {
				t.Errorf("only %d of the moments were in a lab's life", hadLeft)
			}
		})
	}
}

// killAt reports whether the run lasted until the moment, and how much it then had.
func (p *barePlace) killAt(moment time.Duration, watcherToo bool) (killed bool, objects int) {
	t, run := p.t, p.begin("run")
	pid := run.Process.Pid
	time.Sleep(moment) // which is what is varied
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	watched := watcherOf(pid) != 0
	objects = len(labtest.OwnedBy(t, p.client, pid))
	if watcherToo {
		killWatcher(t, pid)
	}
	must(t, syscall.Kill(-pid, syscall.SIGKILL))
	killed = run.wait() == -1
	if !watcherToo && watched && objects > 0 {
		labtest.Await(t, "the watcher to remove all", func() bool { return isEmpty(p.temp) && len(p.left()) == 0 })
	} else if !watcherToo {
		labtest.Await(t, "the watcher to remove all", func() bool { return len(p.left()) == 0 })
	}
	return killed, objects
}
