package spec

import (
	"cmp"
	"path"

	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/lab/trait"
	"github.com/twomachine/twomachine/topology"
)

const (
	// writableHome is where a read-only home is mounted a second time, so that its first files can be written.
	writableHome = "/.twomachine/writable/home"
	// fullHomeSize has room for the files of the largest scenario.
	fullHomeSize = "32m"
)

// A TraitCheck is a line of shell that exits 0 if a trait has taken effect.
type TraitCheck struct {
	Trait topology.Trait
	Line  string
}

// effects combines those of the machine's traits that its container or its agent carries out.
func (m *Machine) effects() (all trait.Effects) {
	for _, name := range m.Plan.Traits {
		t, _ := trait.Named(name)
		all = trait.Effects{
			Home: cmp.Or(all.Home, t.Home), Shell: cmp.Or(all.Shell, t.Shell), HidePrograms: all.HidePrograms || t.HidePrograms,
			Noise: cmp.Or(all.Noise, t.Noise), Banner: cmp.Or(all.Banner, t.Banner), Umask: cmp.Or(all.Umask, t.Umask),
			Locale: cmp.Or(all.Locale, t.Locale), Timezone: cmp.Or(all.Timezone, t.Timezone),
		}
	}
	return all
}

func (r *resolver) traitsForAgent(m *Machine) wire.Traits {
	e := m.effects()
	t := wire.Traits{
		SharedHome: r.plan.Layout == topology.Same, MissingHome: e.Home == trait.MissingHome, HidePrograms: e.HidePrograms,
		Shell: e.Shell, Noise: e.Noise, Banner: e.Banner, Umask: e.Umask, Locale: e.Locale, Timezone: e.Timezone,
	}
	for _, link := range m.Plan.Symlinks() {
		t.Symlinks = append(t.Symlinks, wire.Link{Path: link, Target: m.Plan.RealPath(link)})
	}
	switch e.Home {
	case trait.ReadOnlyHome:
		t.WritableHome = writableHome
	case trait.FullHome:
		t.Filler = trait.Filler
	}
	return t
}

func (m *Machine) traitEnv() (env []string) {
	e := m.effects()
	if e.Locale != "" {
		env = append(env, "LANG="+e.Locale, "LC_ALL="+e.Locale)
	}
	if e.Timezone != "" {
		env = append(env, "TZ="+e.Timezone)
	}
	return env
}

// HomeVolume names the volume that the daemon makes for a container's read-only home, with that container's labels.
func HomeVolume(container string) string { return container + ".home" }

func (r *resolver) homeMounts(m *Machine) []topology.Mount {
	switch m.effects().Home {
	case trait.FullHome:
		return []topology.Mount{{Kind: topology.TmpfsMount, Target: m.Plan.Home, Options: []string{"exec", "mode=755", "size=" + fullHomeSize}}}
	case trait.ReadOnlyHome:
		volume := HomeVolume(r.containerName(m.Plan.Name))
		return []topology.Mount{
			{Kind: topology.VolumeMount, Source: volume, Target: m.Plan.Home, ReadOnly: true},
			{Kind: topology.VolumeMount, Source: volume, Target: writableHome, NoCopy: true},
		}
	}
	return nil
}

// CheckFor returns the check that the machine would have to pass if it had the trait.
func (m *Machine) CheckFor(name topology.Trait) TraitCheck {
	plan := *m.Plan
	plan.Traits = []topology.Trait{name}
	checked := trait.Machine{Name: plan.Name, IsEngine: plan.Role == topology.Engine, Access: m.Access}
	for _, link := range plan.Symlinks() {
		if link != path.Clean(plan.Home) || m.effects().Home != trait.MissingHome {
			checked.Symlinks = append(checked.Symlinks, link)
		}
	}
	for _, link := range m.ingredients.Links {
		if link.Command {
			checked.Programs = append(checked.Programs, path.Base(link.Path))
		}
	}
	t, _ := trait.Named(name)
	return TraitCheck{name, t.Check(checked)}
}
