package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/text/shell"
	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

const (
	// backdoor is where a read-only home is mounted again, for its first files.
	backdoor = "/.twomachine/writable/home"
	// fullHomeSize has room for the files of the largest scenario.
	fullHomeSize = "32m"
)

func (m *Machine) traitsRequest() wire.Traits {
	p := m.plan
	t := wire.Traits{
		MissingHome: p.Has(topology.MissingHome), FullHome: p.Has(topology.FullHome), LoginNoise: p.Has(topology.LoginNoise),
		Banner: p.Has(topology.Banner), ShortPath: p.Has(topology.ShortPath), StrictUmask: p.Has(topology.StrictUmask),
		OtherLocale: p.Has(topology.OtherLocale), OtherTimezone: p.Has(topology.OtherTimezone), SharedHome: m.lab.plan.Layout == topology.Same,
	}
	for _, link := range p.Symlinks() {
		t.Symlinks = append(t.Symlinks, wire.Link{Path: link, Target: p.RealPath(link)})
	}
	if p.Has(topology.ReadOnlyHome) {
		t.Backdoor = backdoor
	}
	if p.Has(topology.OtherShell) {
		t.Shell = "tcsh"
	}
	return t
}

func (m *Machine) traitEnv() (env []string) {
	if m.plan.Has(topology.OtherLocale) {
		env = append(env, "LANG="+wire.Locale, "LC_ALL="+wire.Locale)
	}
	if m.plan.Has(topology.OtherTimezone) {
		env = append(env, "TZ="+wire.Timezone)
	}
	return env
}

// traitMounts names a volume that the daemon makes, with the lab's labels.
func (m *Machine) traitMounts() []topology.Mount {
	switch volume := m.container + ".home"; {
	case m.plan.Has(topology.FullHome):
		return []topology.Mount{{Kind: topology.TmpfsMount, Target: m.plan.Home, Options: []string{"exec", "mode=755", "size=" + fullHomeSize}}}
	case m.plan.Has(topology.ReadOnlyHome):
		return []topology.Mount{
			{Kind: topology.VolumeMount, Source: volume, Target: m.plan.Home, ReadOnly: true},
			{Kind: topology.VolumeMount, Source: volume, Target: backdoor, NoCopy: true},
		}
	}
	return nil
}

// settleTraits applies those that wait for the first files, and then checks
// that every trait can be seen from a step or a real login.
func (l *Lab) settleTraits(ctx context.Context) error {
	faults := make([]string, len(l.machines))
	err := l.all(func(i int, m *Machine) error {
		if len(m.plan.Traits) == 0 {
			return nil
		}
		if _, err := call(ctx, m, wire.Settle, false); err != nil {
			return m.blame(err, "cannot give "+m.plan.Name+" its traits", "check its home and mounts")
		}
		for _, trait := range m.plan.Traits {
			var said tail.Buffer
			line := m.traitCheck(trait)
			job, err := m.startJob(ctx, Command{Line: line, Stdout: &said, Stderr: &said, Label: "the check of " + string(trait)})
			if err != nil {
				return err
			}
			if status, err := job.Wait(); err != nil {
				return err
			} else if status != 0 {
				faults[i] += fmt.Sprintf("\n  %s did not take effect on %s: this exited with status %d: %s%s", trait, m.plan.Name, status, line, lastLines(said.String()))
			}
		}
		return nil
	})
	if all := strings.Join(faults, ""); err == nil && all != "" {
		return errors.New("the check of the traits failed:" + all + "\nfix: look for a file or a setting that undoes it")
	}
	return err
}

// traitCheck returns a line that exits 0 if the trait holds. It takes nothing
// but a shell and ssh for granted.
func (m *Machine) traitCheck(trait topology.Trait) string {
	login := "ssh -o BatchMode=yes " + shell.Quote(m.plan.Name) + " "
	matches := func(text, pattern string) string {
		return fmt.Sprintf("seen=%s; echo \"$seen\"; case $seen in %s) ;; *) exit 1; esac", text, pattern)
	}
	// What a step sees, a login to an engine must see too.
	seenByBoth := func(command, pattern string) string {
		line := matches("$("+command+")", pattern)
		if m.plan.Role == topology.Engine {
			line += "; " + matches("$("+login+shell.Quote("sh -c "+shell.Quote(command))+")", pattern)
		}
		return line
	}
	var links []string
	for _, link := range m.plan.Symlinks() {
		if link != path.Clean(m.plan.Home) || !m.plan.Has(topology.MissingHome) {
			links = append(links, "test -L "+shell.Quote(link))
		}
	}
	return map[topology.Trait]string{
		topology.SpacedPaths:    matches(`$HOME$PWD`, `*' '*`),
		topology.UnicodePaths:   matches(`$HOME$PWD`, `*日本語*`),
		topology.LongPaths:      `test ${#HOME} -gt 107 || test ${#PWD} -gt 107`,
		topology.SymlinkedPaths: cmp.Or(strings.Join(links, " && "), "true"),
		topology.MissingHome:    `test ! -e "$HOME" && test ! -L "$HOME"`,
		topology.ReadOnlyHome:   `test -d "$HOME" && ! (: >"$HOME/` + wire.Filler + `")`,
		topology.FullHome:       `test -w "$HOME/` + wire.Filler + `" && ! (echo >>"$HOME/` + wire.Filler + `")`,
		topology.LoginNoise:     matches("$("+login+"exit)", wire.Noise+"*"),
		topology.Banner:         matches("$("+login+"-o LogLevel=INFO exit 2>&1)", "*"+shell.Quote(strings.TrimSpace(wire.Banner))+"*"),
		topology.ShortPath:      m.shortPathCheck(),
		topology.OtherShell:     `"$SHELL" -fc 'echo $tcsh' && ` + seenByBoth(`echo $SHELL`, "*/tcsh"),
		topology.NoExecTmp:      `while read -r _ at _ options _; do test "$at" != /tmp || last=$options; done </proc/mounts; ` + matches("$last", "*noexec*"),
		topology.StrictUmask:    seenByBoth("umask", "*077"),
		topology.OtherLocale:    seenByBoth(`echo $LC_ALL`, "*"+wire.Locale),
		topology.OtherTimezone:  seenByBoth(`date +%z 2>/dev/null || echo $TZ`, "*+0930|*+1030|*"+wire.Timezone),
		topology.RootUser:       seenByBoth(`test -O /proc && echo $USER`, "*root"),
	}[trait]
}

func (m *Machine) shortPathCheck() string {
	checks := []string{`test -f "$HOME/.profile"`}
	for _, kit := range m.supplies.kits {
		for _, link := range kit.Links {
			if name := path.Base(link.Path); link.Command && !slices.Contains([]string{"sh", "ssh", "bash", "tcsh"}, name) {
				checks = append(checks, fmt.Sprintf(`test -x "$HOME/.local/bin/"%s && ! (for d in /usr/local/bin /usr/bin /bin; do test -e $d/%[1]s && exit; done)`, shell.Quote(name)))
			}
		}
	}
	return strings.Join(checks, " && ")
}
