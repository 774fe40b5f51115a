package hostfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// The paths of a kit's own loader and of that loader's library cache. kitCache is patched over loaderCache in the
// loader's binary, so the two paths must have the same length.
const (
	kitLoader = wire.HostDir + "/ld.so"
	kitCache  = wire.HostDir + "/c"
)

// A Kit holds host programs that run on any image, whatever C library the image has. It is mounted at wire.HostDir.
//
// Each copied program is patched to use the kit's loader, and that loader is patched to use the kit's library cache. No
// wrapper script or environment variable is needed, so a program keeps its own name and /proc/self/exe, and its
// children inherit nothing from the kit.
type Kit struct {
	*Bundle
	// Links put the programs on PATH, and their helpers where they look for them.
	Links []wire.Link
	// Swaps lists the version manager shims that were replaced, by the name given to AddProgram.
	Swaps map[string][]Swap

	// reserved maps a name to the only file that may have it.
	reserved map[string]string
	libs     libraries
	loader   string // the host's, if it is glibc's
}

// A Swap says that a kit has File in place of Shim.
type Swap struct{ Shim, File string }

// siblings maps a program to the other programs that it runs by name.
var siblings = map[string][]string{
	"git": {"git-upload-pack", "git-receive-pack", "git-upload-archive", "git-shell"},
	"scp": {"ssh"}, "sftp": {"ssh"},
}

// NewKit returns an empty kit.
func NewKit() *Kit {
	k := &Kit{Bundle: newBundle(), libs: libraries{}, Swaps: map[string][]Swap{}, reserved: map[string]string{}}
	if sh, err := inspect(findSystem("sh")); err == nil && sh.loader != "" {
		image, _ := os.ReadFile(sh.loader)
		if at := bytes.Index(image, []byte(loaderCache+"\x00")); at >= 0 {
			k.loader = sh.loader
			k.add("ld.so", entry{source: sh.loader, patch: patch{int64(at), []byte(kitCache)}})
		}
	}
	return k
}

// FindProgram returns the file for a program's name or path. A version manager's shim cannot run on another machine, so
// if the name leads to a shim, file is the system's program of that name and shim is the shim's path.
func FindProgram(name string) (file, shim string, err error) {
	file, err = exec.LookPath(name)
	if err != nil && !strings.Contains(name, "/") {
		// Servers live in folders that an ordinary user's PATH lacks.
		file, err = exec.LookPath("/usr/sbin/" + name)
	}
	if err != nil {
		return "", "", &MissingError{name}
	}
	if !isShim(file) {
		return file, "", nil
	}
	shim, file = file, findSystem(filepath.Base(name))
	if file == "" || isShim(file) {
		return "", "", fmt.Errorf("%s is a version manager's shim, which works only on the host; name the real program by its path", shim)
	}
	return file, shim, nil
}

// Reserve reserves the names of these programs, so that another program's interpreter or helper cannot take the same
// name. Call it before adding anything.
func (k *Kit) Reserve(names []string) {
	for _, name := range names {
		file, _, err := FindProgram(name)
		if err == nil && k.reserved[filepath.Base(name)] == "" {
			k.reserved[filepath.Base(name)], _ = filepath.EvalSymlinks(file) // AddProgram reports an error
		}
	}
}

// AddProgram adds a program by name or path. It takes precedence over an image's program of the same name.
func (k *Kit) AddProgram(name string) error {
	k.consulted = append(k.consulted, Candidates(name)...)
	file, shim, err := FindProgram(name)
	if err != nil {
		return err
	}
	if shim != "" {
		k.Swaps[name] = append(k.Swaps[name], Swap{shim, file})
	}
	k.noteInterpreterShim(name, file)
	base := filepath.Base(name)
	if base == "sudo" {
		k.addPAM(wire.Link{Replace: true})
	}
	if err := k.addCommand(base, file, wire.Link{Path: "/usr/local/bin/" + base, Replace: true, Command: true}); err != nil {
		return err
	}
	for _, sibling := range siblings[base] {
		if other := filepath.Join(filepath.Dir(file), sibling); isFile(other) {
			if err := k.addCommand(sibling, other, wire.Link{Path: other, Unless: sibling, Command: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteInterpreterShim records a swap if a script asks env for an interpreter that is a shim on the host.
func (k *Kit) noteInterpreterShim(name, file string) {
	bin, _ := inspect(file) // addCommand reports an error
	word := envArgument(bin.shebang)
	if word == "" || k.reserved[word] != "" {
		return
	}
	if system, shim, _ := FindProgram(word); shim != "" {
		k.Swaps[name] = append(k.Swaps[name], Swap{shim, system})
	}
}

// envArgument returns the program that a #! line asks env to run, or "".
func envArgument(shebang []string) string {
	if len(shebang) == 0 || path.Base(shebang[0]) != "env" {
		return ""
	}
	for _, word := range shebang[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

func isShim(file string) bool { return filepath.Base(filepath.Dir(file)) == "shims" }

// AddFallbacks adds a shell and, if withSSH is set, the OpenSSH client, for an image that lacks them. They are linked
// into the image only if withSSH is set; otherwise only the agent uses the shell.
func (k *Kit) AddFallbacks(withSSH bool) error {
	names := []string{"sh"}
	if withSSH {
		names = append(names, "ssh", "scp", "sftp")
	}
	for _, name := range names {
		file := findSystem(name)
		if file == "" {
			return &MissingError{name}
		}
		var link wire.Link
		switch {
		case !withSSH:
		case name == "sh":
			link = wire.Link{Path: "/bin/sh"}
		default:
			// Use the host's path, since scp and sftp run ssh by that path.
			link = wire.Link{Path: file, Unless: name}
		}
		if err := k.addCommand(name, file, link); err != nil {
			return err
		}
	}
	return nil
}

// AddServer adds OpenSSH's server and its helpers, for an image that lacks it.
func (k *Kit) AddServer() error {
	file := "/usr/sbin/sshd"
	if !isFile(file) {
		file = findSystem("sshd")
		if file == "" {
			return &MissingError{"sshd"}
		}
	}
	for _, pattern := range []string{"/usr/lib/*ssh/s[fs][th][pd]-*", "/usr/libexec/s[fs][th][pd]-*", "/usr/libexec/openssh/s[fs][th][pd]-*"} {
		helpers, _ := filepath.Glob(pattern) // sftp-server, sshd-session and sshd-auth
		for _, helper := range helpers {
			if _, err := k.addFile(helper); err != nil {
				return err
			}
		}
	}
	return k.addCommand("sshd", file, wire.Link{Path: "/usr/sbin/sshd", Unless: "sshd"})
}

var drawsOnTerminal = regexp.MustCompile(`^lib(tinfo|ncurses)`)

// Seal adds the libraries, and the terminfo files for an image that lacks them. Nothing may be added after Seal.
func (k *Kit) Seal() {
	paths := map[string]string{}
	for name, file := range k.libs {
		paths[name] = path.Join(wire.HostDir, "lib", name)
		k.add("lib/"+name, entry{source: file})
	}
	k.add(path.Base(kitCache), entry{data: makeLoaderCache(paths)})
	if slices.ContainsFunc(slices.Collect(maps.Keys(k.libs)), drawsOnTerminal.MatchString) {
		files := textSupport()
		for _, name := range slices.Sorted(maps.Keys(files)) {
			k.add(path.Join("root", name), entry{source: files[name]})
			k.link(wire.Link{Path: name}, path.Join("root", name))
		}
	}
}

func (k *Kit) link(link wire.Link, target string) {
	link.Target = path.Join(wire.HostDir, target)
	if link.Path != "" && !slices.Contains(k.Links, link) {
		k.Links = append(k.Links, link)
	}
}

func (k *Kit) addCommand(name, file string, link wire.Link) error {
	k.consulted = append(k.consulted, file)
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	target := "bin/" + name
	if owner := k.reserved[name]; owner != "" && owner != file {
		if link.Unless != "" || link.Replace || link.Path == "" { // any program of that name will do
			k.link(link, target)
			return nil
		}
		target = "other/" + file // a #! line needs this exact file
	}
	k.link(link, target)
	if k.has(target) {
		return nil
	}
	k.add(target, entry{link: strings.Repeat("../", strings.Count(path.Clean(target), "/")) + path.Join("root", file)})
	bin, err := k.addFile(file)
	switch {
	case err != nil:
		return err
	case !bin.isELF && len(bin.shebang) == 0:
		return fmt.Errorf("%s is neither a Linux program nor a script with a #! line", file)
	}
	if err := k.addInterpreter(bin.shebang); err != nil {
		return fmt.Errorf("%s needs its interpreter: %w", file, err)
	}
	for _, dir := range helperFolders(name, file) {
		if err := k.addFolder(dir); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kit) addInterpreter(shebang []string) error {
	if len(shebang) == 0 {
		return nil
	}
	if !isFile(shebang[0]) {
		return &MissingError{shebang[0]}
	}
	if err := k.addCommand(path.Base(shebang[0]), shebang[0], wire.Link{Path: shebang[0]}); err != nil {
		return err
	}
	word := envArgument(shebang)
	if word == "" || k.reserved[word] != "" {
		return nil
	}
	k.consulted = append(k.consulted, Candidates(word)...)
	file := findSystem(word)
	if file == "" {
		return &MissingError{word}
	}
	return k.addCommand(word, file, wire.Link{Path: "/usr/local/bin/" + word, Unless: word})
}

// addFile adds a file below root/, at its path on the host.
func (k *Kit) addFile(file string) (binary, error) {
	bin, err := inspect(file)
	if err != nil {
		return bin, err
	}
	e := entry{source: file}
	switch {
	case bin.loader != "" && (bin.loader != k.loader || bin.loaderSize <= int64(len(kitLoader))):
		err = k.addForeignLibraries(file, bin)
	case bin.isELF:
		err = k.libs.resolve(file, bin, k.loader)
		if bin.loader != "" {
			e.patch = patch{bin.loaderOffset, make([]byte, bin.loaderSize)}
			copy(e.patch.data, kitLoader)
		}
	}
	if err == nil {
		k.add(path.Join("root", file), e)
	}
	return bin, err
}

// addForeignLibraries handles a program that uses another loader, such as musl's. The loader and libraries are linked
// into the image at their host paths.
func (k *Kit) addForeignLibraries(file string, bin binary) error {
	libs := libraries{"": bin.loader}
	if err := libs.resolve(file, bin, bin.loader); err != nil {
		return err
	}
	for _, lib := range libs {
		k.add(path.Join("root", lib), entry{source: lib})
		k.link(wire.Link{Path: lib}, path.Join("root", lib))
	}
	return nil
}

// helperFolders finds a program's helpers and data by the conventions of
// installed software: /usr/bin/git has /usr/lib/git-core, python3.11 has
// /usr/lib/python3.11, and a script from npm has its package.
func helperFolders(name, file string) []string {
	if before, after, ok := strings.Cut(file, "/node_modules/"); ok {
		parts := strings.Split(after, "/")
		if strings.HasPrefix(after, "@") && len(parts) > 2 {
			return []string{path.Join(before, "node_modules", parts[0], parts[1])}
		}
		return []string{path.Join(before, "node_modules", parts[0])}
	}
	if dir := path.Base(path.Dir(file)); dir != "bin" && dir != "sbin" {
		return nil
	}
	multiarch := "lib/" + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
	var dirs []string
	for _, place := range []string{"lib", "lib64", multiarch, "libexec", "share"} {
		for _, leaf := range []string{name, path.Base(file), name + "-core", name + "-base", name + "5"} {
			dir := path.Join(path.Dir(path.Dir(file)), place, leaf)
			if info, err := os.Lstat(dir); err == nil && info.IsDir() && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// addFolder adds a folder of helpers. It skips a helper that is unreadable or lacks a library, since that helper would
// not work on the host either.
func (k *Kit) addFolder(dir string) error {
	k.link(wire.Link{Path: dir}, path.Join("root", dir))
	return filepath.WalkDir(dir, func(file string, d fs.DirEntry, walkErr error) error {
		switch {
		case walkErr != nil:
			return fs.SkipDir
		case d.IsDir():
			k.consulted = append(k.consulted, file)
			k.add(path.Join("root", file), entry{mode: 0o755})
		case d.Type().IsRegular():
			_, _ = k.addFile(file)
		case d.Type() == fs.ModeSymlink:
			k.addSymlink(file)
		}
		return nil
	})
}

func (k *Kit) addSymlink(file string) {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return
	}
	if isFile(target) && !k.has(path.Join("root", target)) {
		_, _ = k.addFile(target)
	}
	k.add(path.Join("root", file), entry{link: path.Join(wire.HostDir, "root", target)})
}
