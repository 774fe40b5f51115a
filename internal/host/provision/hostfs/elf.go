package hostfs

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A binary describes how to run a file, according to its ELF header or #! line.
type binary struct {
	isELF bool
	// loader is the ELF interpreter, named by loaderSize bytes at loaderOffset.
	loader                   string
	loaderOffset, loaderSize int64
	needs                    []string
	// shebang is a script's first line, split into words.
	shebang []string
}

func inspect(name string) (binary, error) {
	f, err := os.Open(name)
	if err != nil {
		return binary{}, err
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := io.ReadFull(f, head) // a short file is neither ELF nor a script
	if line, ok := bytes.CutPrefix(head[:n], []byte("#!")); ok {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		return binary{shebang: strings.Fields(string(line))}, nil
	}
	if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return binary{}, nil
	}
	file, err := elf.NewFile(f)
	if err != nil {
		return binary{}, fmt.Errorf("%s: %w", name, err)
	}
	b := binary{isELF: true}
	for _, p := range file.Progs {
		if p.Type == elf.PT_INTERP {
			text, err := io.ReadAll(io.LimitReader(p.Open(), 4096))
			if err != nil {
				return binary{}, err
			}
			b.loader, b.loaderOffset, b.loaderSize = strings.TrimRight(string(text), "\x00"), int64(p.Off), int64(len(text))
		}
	}
	b.needs, err = file.ImportedLibraries()
	return b, err
}

// libraries maps the names that programs ask for to files of the host.
type libraries map[string]string

// resolve adds the libraries that a file needs, by asking its loader. The loader is not run if all the libraries are
// already known.
func (libs libraries) resolve(name string, b binary, loader string) error {
	known := func(need string) bool { return libs[need] != "" || need == filepath.Base(loader) }
	if loader == "" || !slices.ContainsFunc(b.needs, func(need string) bool { return !known(need) }) {
		return nil
	}
	out, err := exec.Command(loader, "--list", name).CombinedOutput()
	if err != nil {
		return fmt.Errorf("finding the libraries of %s: %w: %s", name, err, bytes.TrimSpace(out))
	}
	for line := range strings.Lines(string(out)) {
		need, rest, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if file, _, found := strings.Cut(rest, " (0x"); found && !strings.Contains(need, "/") && !known(need) {
			libs[need] = filepath.Clean(file)
		}
	}
	// glibc loads these at run time: the NSS libraries to look up users and hosts (before 2.34), and libgcc_s to end a thread.
	if libc := libs["libc.so.6"]; libc != "" {
		for _, need := range []string{"libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2", "libgcc_s.so.1"} {
			if file := filepath.Join(filepath.Dir(libc), need); isFile(file) {
				libs[need] = file
			}
		}
	}
	return nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
