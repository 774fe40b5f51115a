package topology

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	traits "github.com/twomachine/twomachine/internal/lab/trait"
)

// A Trait is a way in which a surface or an engine can be unusual.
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

// These traits concern logins and sudo.
const (
	PasswordLogin  Trait = "password-login"
	Sudo           Trait = "sudo"
	SudoPassword   Trait = "sudo-password"
	SFTPOnly       Trait = "sftp-only"
	NoSFTP         Trait = "no-sftp"
	NoForwarding   Trait = "no-forwarding"
	OneSession     Trait = "one-session"
	OtherPort      Trait = "other-port"
	UnknownHostKey Trait = "unknown-host-key"
	ChangedHostKey Trait = "changed-host-key"
	HomeKeys       Trait = "home-keys"
)

// Traits lists the first sixteen, from [SpacedPaths] to [RootUser]. [ServerTraits] has the rest.
func Traits() []Trait { return traitNames(traits.All) }

// ServerTraits lists those that concern logins and sudo.
func ServerTraits() []Trait { return traitNames(traits.Servers) }

func traitNames(definitions []traits.Trait) []Trait {
	names := make([]Trait, len(definitions))
	for i, t := range definitions {
		names[i] = Trait(t.Name)
	}
	return names
}

func traitFix() string {
	var names []string
	for _, known := range traits.Every() {
		names = append(names, known.Name)
	}
	return "use one of: " + strings.Join(names, ", ")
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
	definition, known := traits.Named(trait)
	if !known {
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
		if why := t.whyNoEffect(m, definition); why != "" {
			t.Warnings = append(t.Warnings, Problem{Pos: pos, Message: fmt.Sprintf("%s is left off %s: %s", trait, m.Name, why)})
			continue
		}
		if why, fix := m.whyRefused(definition); why != "" {
			return refuse(fix, "%s cannot have %s: %s", m.Name, trait, why)
		}
		if !m.Has(trait) {
			m.Traits = append(m.Traits, trait)
			t.apply(m, definition, pos)
		}
	}
	return nil
}

// whyNoEffect says why a trait would make no difference, if it would make none.
func (t *Topology) whyNoEffect(m *Machine, trait traits.Trait) string {
	switch {
	case t.Layout == Same && (trait.ChangesPaths() || trait.Home != traits.OrdinaryHome || trait.HidePrograms || trait.User != ""):
		return "the same layout has one user, home and workspace for all"
	case m.Role == Surface && trait.EngineOnly:
		return "nothing logs in to a surface"
	}
	return ""
}

// whyRefused says why the machine cannot have a trait, if it cannot.
func (m *Machine) whyRefused(trait traits.Trait) (why, fix string) {
	for _, other := range traits.Every() {
		if m.Has(Trait(other.Name)) && trait.ConflictsWith(other) {
			return "it conflicts with " + other.Name, "keep one of the two"
		}
	}
	changesHome := trait.Home != traits.OrdinaryHome
	hasMount := func(test func(Mount) bool) bool { return slices.ContainsFunc(m.Mounts, test) }
	switch {
	case trait.EngineOnly && m.ImageSSHD:
		return "it has sshd: image, and the lab does not change that server", "remove one of the two"
	case trait.Sudo != "" && slices.Contains([]string{"root", "0"}, strings.Split(m.User, ":")[0]):
		return "its user is root, whom sudo never stops", "remove its user"
	case m.contraryLine(trait) != "":
		return fmt.Sprintf("it conflicts with %q in sshd_config", m.contraryLine(trait)), "keep one of the two"
	case trait.ChangesPaths() && len(m.movable()) == 0:
		return "its home and workspace are folders of its image", "remove its home or its working_dir, so that the lab makes one"
	case (changesHome || trait.HidePrograms) && hasMount(func(mt Mount) bool { return isBelow(m.Home, mt.Target) }):
		return "its home is on a mount", "remove the mount, or choose another home"
	case changesHome && hasMount(func(mt Mount) bool { return isBelow(mt.Target, m.Home) }):
		return "something is mounted in its home", "remove the mount, or choose another home"
	case trait.Home == traits.FullHome && !m.Image.IsBase() && !strings.HasPrefix(m.Home, defaultHome(m.Name)):
		return "its home is a folder of its image, whose files a small disk would hide", "remove its home, so that the lab makes one"
	case trait.Home == traits.MissingHome && isBelow(m.Workspace, m.Home):
		return "its workspace is in its home", "choose a working_dir elsewhere"
	case trait.NoExecTmp && hasMount(func(mt Mount) bool { return mt.Target == "/tmp" && mt.Source != "" }):
		return "its /tmp is a bind or a named volume", "remove the mount"
	}
	return "", ""
}

// contraryLine returns a line of the machine's sshd_config, outside any Match block, that would undo the trait, or "".
func (m *Machine) contraryLine(trait traits.Trait) string {
	words := func(line string) string {
		return strings.Join(strings.Fields(strings.ToLower(strings.Replace(line, "=", " ", 1))), " ")
	}
	for _, line := range m.SSHDConfig {
		key, _, _ := strings.Cut(words(line.Text), " ")
		differs := func(own string) bool { return strings.HasPrefix(words(own), key+" ") && words(own) != words(line.Text) }
		switch {
		case key == "match":
			return ""
		case key == "permitrootlogin": // which matters only if the user is root
		case slices.ContainsFunc(trait.SSHD, differs), key == "port" && trait.Port != 0,
			trait.NoSFTP && strings.HasPrefix(words(line.Text), "subsystem sftp "):
			return line.Text
		}
	}
	return ""
}

func isBelow(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// movable lists the home and the workspace. It leaves out one that is within the
// other, or that may hold files of the image.
func (m *Machine) movable() (dirs []string) {
	for _, dir := range []string{m.Home, m.Workspace} {
		made := m.Image.IsBase() || strings.HasPrefix(dir, defaultHome(m.Name)) || strings.HasPrefix(dir, defaultWorkspace(m.Name))
		mounted := slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return path.Clean(mt.Target) == path.Clean(dir) })
		onMount := slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return isBelow(dir, mt.Target) })
		dir = path.Clean(dir)
		if dir != "/" && (mounted || made && !onMount) {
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

// apply carries out those of a trait's effects that change the plan.
func (t *Topology) apply(m *Machine, trait traits.Trait, pos Pos) {
	warn := func(fix, format string, args ...any) {
		t.Warnings = append(t.Warnings, Problem{Pos: pos, Message: trait.Name + fmt.Sprintf(format, args...), Fix: fix})
	}
	for _, dir := range []string{m.Home, m.Workspace} {
		if trait.ChangesPaths() && !slices.ContainsFunc(m.movable(), func(moved string) bool { return isBelow(dir, moved) }) {
			warn("", " leaves %s on %s as it is: it belongs to the image or to a mount", dir, m.Name)
		}
	}
	if trait.PathSuffix != "" {
		for _, dir := range m.movable() {
			stale := m.move(dir, dir+trait.PathSuffix)
			if stale != "" {
				warn("pass the path in a variable of its own", " moves %s on %s, but not within %q", dir, m.Name, stale)
			}
		}
	}
	if trait.Shell != "" {
		m.Programs = append(slices.Clip(m.Programs), Program{Name: trait.Shell, Pos: pos})
	}
	m.User, m.OpenSSH = cmp.Or(trait.User, m.User), m.OpenSSH || trait.NeedsOpenSSH()
	if trait.NoExecTmp {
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
