package scenarios

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/internal/version"
	"github.com/twomachine/twomachine/machines"
)

// A Class says how much a scenario's result proves.
type Class string

// The classes of evidence.
const (
	// Fixture is a stand-in program against the scripted model. It is the default.
	Fixture Class = "fixture"
	// Installed is the real client against the scripted model.
	Installed Class = "installed"
	// RealProvider is the real client against a real model, with the user's key.
	RealProvider Class = "real-provider"
)

// A Version is that of a program, in its own words or else as a hash of its file.
type Version struct{ Name, Version string }

// versionLimit bounds a program that does not know --version, and goes to work.
const versionLimit = 5 * time.Second

// versions remembers what each program of the host has said, for a whole run.
type versions struct {
	mu    sync.Mutex
	known map[string]string
}

// evidence asks the programs their versions. It comes after the sweep, when
// nothing that they do can change the result.
func (p *play) evidence(ctx context.Context, cache *versions) events.Evidence {
	e := events.Evidence{Class: string(p.scenario.Evidence)}
	var names []string
	having := map[string][]string{}
	for _, m := range p.scenario.Topology.Machines {
		for _, program := range m.Programs {
			if having[program.Name] == nil {
				names = append(names, program.Name)
			}
			having[program.Name] = append(having[program.Name], m.Name)
		}
	}
	for _, name := range names {
		said := cache.get(name, func() (string, bool) { return p.askVersion(ctx, having[name], name) })
		e.Versions = append(e.Versions, events.Version{Name: filepath.Base(name), Version: said})
	}
	e.Versions = append(e.Versions, events.Version{Name: "Docker", Version: p.daemon.Version()}, events.Version{Name: "twomachine", Version: version.String()})
	return e
}

// get remembers an answer only if ask says that it is the program's own.
func (v *versions) get(program string, ask func() (string, bool)) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if known, found := v.known[program]; found {
		return known
	}
	said, ran := ask()
	if said == "" {
		said = hashOf(program)
	}
	if ran {
		if v.known == nil {
			v.known = map[string]string{}
		}
		v.known[program] = said
	}
	return said
}

// askVersion runs the lab's read-only copy, which no step can have replaced, on
// the first of the machines that is up.
func (p *play) askVersion(ctx context.Context, on []string, program string) (_ string, ran bool) {
	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	name := filepath.Base(program)
	find := fmt.Sprintf(`cd /tmp; p=%s; test -x "$p" || p=%s; exec "$p" `, shell.Quote(wire.HostDir+"/bin/"+name), shell.Quote(name))
	for _, machine := range on {
		for _, flag := range []string{"--version", "-V", "version"} {
			budget := spool.NewBudget(64 << 10)
			stdout, stderr := spool.New(budget), spool.New(budget)
			job, err := p.lab.Machine(machine).Start(ctx, machines.Command{Line: find + flag, Stdout: stdout, Stderr: stderr})
			if ran = err == nil; !ran {
				break
			}
			if status, err := job.Wait(); err != nil {
				return "", true
			} else if status == 0 {
				out, _ := stdout.Text().Load() // both are in memory
				errOut, _ := stderr.Text().Load()
				return pickVersion(p.mask(out), p.mask(errOut), name), true
			}
		}
		if ran {
			break
		}
	}
	return "", ran
}

var versionNumbers = []*regexp.Regexp{regexp.MustCompile(`\d+(\.\d+)+[\w.+~-]*`), regexp.MustCompile(`\d+`)}

// pickVersion prefers stdout to stderr, and in each a number with a dot.
func pickVersion(stdout, stderr, name string) string {
	if strings.HasPrefix(stderr, "OpenSSH_") && name != "ssh" && name != "sshd" {
		stderr = "" // a program that takes -V for a host has passed it on to ssh
	}
	for _, text := range []string{stdout, stderr} {
		for _, number := range versionNumbers {
			// The opening lines, since a licence's version may follow.
			lines := strings.SplitAfterN(strings.ReplaceAll(text, name, ""), "\n", 3)
			if found := number.FindString(strings.Join(lines[:min(2, len(lines))], "")); found != "" {
				return strings.TrimRight(found[:min(len(found), 64)], ".")
			}
		}
	}
	return ""
}

func hashOf(program string) string {
	for _, name := range []string{program, "/usr/sbin/" + program} {
		path, _ := exec.LookPath(name)
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			sum := sha256.New()
			if _, err := io.Copy(sum, file); err == nil {
				return fmt.Sprintf("sha256:%.6x", sum.Sum(nil))
			}
		}
	}
	return "unknown"
}
