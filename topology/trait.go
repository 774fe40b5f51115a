package topology

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Trait is a way in which a surface or an engine can be odd.
type Trait string

// The traits. docs/traits.md says what each does.
const (
	SpacedPaths    Trait = "spaced-paths"
	SymlinkedPaths Trait = "symlinked-paths"
	LongPaths      Trait = "long-paths"
	UnicodePaths   Trait = "unicode-paths"
	MissingHome    Trait = "missing-home"
	ReadOnlyHome   Trait = "readonly-home"
	FullHome       Trait = "full-home"
	LoginNoise     Trait = "login-noise"
	Banner         Trait = "banner"
	ShortPath      Trait = "short-path"
	OtherShell     Trait = "other-shell"
	NoExecTmp      Trait = "noexec-tmp"
	StrictUmask    Trait = "strict-umask"
	OtherLocale    Trait = "other-locale"
	OtherTimezone  Trait = "other-timezone"
	RootUser       Trait = "root-user"
)

// Traits lists them all.
func Traits() []Trait {
	return []Trait{
		SpacedPaths, SymlinkedPaths, LongPaths, UnicodePaths, MissingHome, ReadOnlyHome, FullHome, LoginNoise,
		Banner, ShortPath, OtherShell, NoExecTmp, StrictUmask, OtherLocale, OtherTimezone, RootUser,
	}
}

func traitFix() string {
	var names []string
	for _, known := range Traits() {
		names = append(names, string(known))
	}
	return "use one of: " + strings.Join(names, ", ")
}

// conflicts lists the pairs that no machine can have.
var conflicts = [][2]Trait{{MissingHome, ReadOnlyHome}, {MissingHome, FullHome}, {ReadOnlyHome, FullHome}, {MissingHome, ShortPath}}

// suffixes are what the path traits add to the home and the workspace. The long
// one alone is more than a Unix socket's path can hold.
var suffixes = map[Trait]string{
	SpacedPaths:  " with spaces",
	UnicodePaths: "-café-日本語",
	LongPaths:    strings.Repeat("-long", 22),
}

// Has reports whether the machine has a trait.
func (m *Machine) Has(trait Trait) bool { return slices.Contains(m.Traits, trait) }

// AddTrait gives a trait to the machine of that name or, if there is none, to
// each one with that role. Call it after ApplyDefaults. A trait that could make
// no difference is left out, with a warning. The error is a [Problems], at pos.
func (t *Topology) AddTrait(machine string, trait Trait, pos Pos) error {
	refuse := func(fix, format string, args ...any) error {
		return Problems{{Pos: pos, Message: fmt.Sprintf(format, args...), Fix: fix}}
	}
	if !slices.Contains(Traits(), trait) {
		return refuse(traitFix(), "unknown trait %q", trait)
	}
	var chosen []*Machine
	var logins []string
	for i := range t.Machines {
		m := &t.Machines[i]
		if m.Name == machine || t.Machine(machine) == nil && m.Role == Role(machine) {
			chosen = append(chosen, m)
		}
		if m.Role.HasLogin() {
			logins = append(logins, m.Name)
		}
	}
	if len(chosen) == 0 || !chosen[0].Role.HasLogin() {
		return refuse("name one of: "+strings.Join(logins, ", "), "%q is no surface or engine, and only those have traits", machine)
	}
	for _, m := range chosen {
		if why := t.futile(m, trait); why != "" {
			t.Warnings = append(t.Warnings, Problem{Pos: pos, Message: fmt.Sprintf("%s is left off %s: %s", trait, m.Name, why)})
			continue
		}
		if why, fix := m.obstacle(trait); why != "" {
			return refuse(fix, "%s cannot have %s: %s", m.Name, trait, why)
		}
		if !m.Has(trait) {
			m.Traits = append(m.Traits, trait)
			t.apply(m, trait, pos)
		}
	}
	return nil
}

func isAboutPaths(trait Trait) bool { return suffixes[trait] != "" || trait == SymlinkedPaths }

func isAboutHome(trait Trait) bool {
	return trait == MissingHome || trait == ReadOnlyHome || trait == FullHome
}

// futile says why a trait would make no difference, if it would not.
func (t *Topology) futile(m *Machine, trait Trait) string {
	switch {
	case t.Layout == Same && (isAboutPaths(trait) || isAboutHome(trait) || trait == ShortPath || trait == RootUser):
		return "the same layout has one user, home and workspace for all"
	case m.Role == Surface && (trait == LoginNoise || trait == Banner):
		return "nothing logs in to a surface"
	}
	return ""
}

// obstacle says why the machine cannot have a trait, if it cannot.
func (m *Machine) obstacle(trait Trait) (why, fix string) {
	for _, pair := range conflicts {
		if i := slices.Index(pair[:], trait); i >= 0 && m.Has(pair[1-i]) {
			return "it conflicts with " + string(pair[1-i]), "keep one of the two"
		}
	}
	switch {
	case isAboutPaths(trait) && len(m.movable()) == 0:
		return "its home and workspace are folders of its image", "remove its home or its working_dir, so that the lab makes one"
	case (isAboutHome(trait) || trait == ShortPath) && slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return isBelow(m.Home, mt.Target) }):
		return "its home is on a mount", "remove the mount, or choose another home"
	case isAboutHome(trait) && slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return isBelow(mt.Target, m.Home) }):
		return "something is mounted in its home", "remove the mount, or choose another home"
	case trait == FullHome && !m.Image.IsBase() && !strings.HasPrefix(m.Home, defaultHome(m.Name)):
		return "its home is a folder of its image, whose files a small disk would hide", "remove its home, so that the lab makes one"
	case trait == MissingHome && isBelow(m.Workspace, m.Home):
		return "its workspace is in its home", "choose a working_dir elsewhere"
	case trait == NoExecTmp && slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return mt.Target == "/tmp" && mt.Source != "" }):
		return "its /tmp is a bind or a named volume", "remove the mount"
	}
	return "", ""
}

func isBelow(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// movable lists the home and the workspace, less one that is within the other or
// that may hold files of the image.
func (m *Machine) movable() (dirs []string) {
	for _, dir := range []string{m.Home, m.Workspace} {
		made := m.Image.IsBase() || strings.HasPrefix(dir, defaultHome(m.Name)) || strings.HasPrefix(dir, defaultWorkspace(m.Name))
		mounted := slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return path.Clean(mt.Target) == path.Clean(dir) })
		onMount := slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return isBelow(dir, mt.Target) })
		if dir = path.Clean(dir); dir != "/" && (mounted || made && !onMount) {
			dirs = append(dirs, dir)
		}
	}
	switch {
	case len(dirs) == 2 && isBelow(dirs[1], dirs[0]):
		return dirs[:1]
	case len(dirs) == 2 && isBelow(dirs[0], dirs[1]):
		return dirs[1:]
	}
	return dirs
}

func (t *Topology) apply(m *Machine, trait Trait, pos Pos) {
	for _, dir := range []string{m.Home, m.Workspace} {
		if isAboutPaths(trait) && !slices.ContainsFunc(m.movable(), func(moved string) bool { return isBelow(dir, moved) }) {
			t.Warnings = append(t.Warnings, Problem{Pos: pos, Message: fmt.Sprintf("%s leaves %s on %s as it is: it belongs to the image or to a mount", trait, dir, m.Name)})
		}
	}
	switch {
	case suffixes[trait] != "":
		for _, dir := range m.movable() {
			if stale := m.move(dir, dir+suffixes[trait]); stale != "" {
				t.Warnings = append(t.Warnings, Problem{
					Pos: pos, Message: fmt.Sprintf("%s moves %s on %s, but not within %q", trait, dir, m.Name, stale), Fix: "pass the path in a variable of its own",
				})
			}
		}
	case trait == OtherShell:
		m.Programs = append(slices.Clip(m.Programs), Program{Name: "tcsh", Pos: pos})
	case trait == RootUser:
		m.User = "root"
	case trait == NoExecTmp:
		m.Mounts = slices.DeleteFunc(slices.Clone(m.Mounts), func(mt Mount) bool { return mt.Target == "/tmp" })
		m.Mounts = append(m.Mounts, Mount{Kind: TmpfsMount, Target: "/tmp", Options: []string{"noexec", "mode=1777"}})
	}
}

// move renames a folder wherever the machine's own settings have a path in it:
// alone, after an =, or in a list with colons or commas. It returns a setting
// that has the folder amid other words, if there is one, since a shell may read
// those. The lists are cloned because replicas share them.
func (m *Machine) move(from, to string) (stale string) {
	item := regexp.MustCompile(`[^:=,]+`)
	moved := func(text string) string {
		return item.ReplaceAllStringFunc(text, func(name string) string {
			if rest, found := strings.CutPrefix(name, from); found && (rest == "" || rest[0] == '/') {
				return to + rest
			} else if strings.Contains(name+"/", from+"/") || strings.Contains(name, from+" ") {
				stale = text
			}
			return name
		})
	}
	m.Home, m.Workspace, m.Command.Dir = moved(m.Home), moved(m.Workspace), moved(m.Command.Dir)
	m.Mounts, m.Files = slices.Clone(m.Mounts), slices.Clone(m.Files)
	for _, list := range []*[]string{&m.Private, &m.Env, &m.Command.Entrypoint, &m.Command.Args} {
		*list = slices.Clone(*list)
		for i, text := range *list {
			(*list)[i] = moved(text)
		}
	}
	for i := range m.Mounts {
		m.Mounts[i].Target = moved(m.Mounts[i].Target)
	}
	for i := range m.Files {
		m.Files[i].Target = moved(m.Files[i].Target)
	}
	return stale
}

// Symlinks lists the folders that SymlinkedPaths makes links. [Machine.RealPath]
// gives their targets.
func (m *Machine) Symlinks() []string {
	if !m.Has(SymlinkedPaths) {
		return nil
	}
	return m.movable()
}

// RealPath resolves those links in a path.
func (m *Machine) RealPath(name string) string {
	if slices.ContainsFunc(m.Symlinks(), func(link string) bool { return isBelow(name, link) }) {
		return path.Join("/mnt", m.Name+"-disk", name)
	}
	return name
}
