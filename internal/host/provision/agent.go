package provision

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	_ "github.com/twomachine/twomachine" // sets agentsource.FS
	"github.com/twomachine/twomachine/internal/agent/wire"
	"github.com/twomachine/twomachine/internal/host/agentsource"
	"github.com/twomachine/twomachine/internal/unavailable"
)

const (
	modulePath   = "github.com/twomachine/twomachine"
	agentPackage = "internal/agent/twomachine-agent"
)

// eachAgentFile visits each file of the embedded source, except tests.
func eachAgentFile(visit func(name string, data []byte) error) error {
	return fs.WalkDir(agentsource.FS, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(agentsource.FS, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}

var agentDigest = sync.OnceValue(func() string {
	sum := sha256.New()
	_ = eachAgentFile(func(name string, data []byte) error { // reading embedded files cannot fail
		fmt.Fprintln(sum, name, len(data))
		_, err := sum.Write(data)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
})

// Agent returns the kit that holds the agent. The agent is built from source embedded in this program, so their
// versions always match. The kit is named by a hash of that source, so no Go toolchain is needed if the daemon already
// has the kit.
func (p *Provisioner) Agent() *Kit {
	name := "agent-" + p.arch + "-" + agentDigest()
	open := func(ctx context.Context) (func(*tar.Writer) error, error) {
		if EmbedsAgent(p.arch) {
			return func(tw *tar.Writer) error { return addCarriedAgent(tw, p.arch) }, nil
		}
		var binary string
		err := inCache(ctx, name, func(dir string) error {
			binary = filepath.Join(dir, path.Base(wire.AgentPath))
			if _, err := os.Stat(binary); err == nil {
				return nil
			}
			p.progress("building the agent, once for this version of twomachine")
			return p.buildAgent(ctx, filepath.Join(dir, "source"), binary)
		})
		return func(tw *tar.Writer) error { return addExecutable(tw, path.Base(wire.AgentPath), binary) }, err
	}
	return &Kit{Target: wire.AgentDir, name: name, family: "agent-" + p.arch, about: "the agent", open: open}
}

func (p *Provisioner) buildAgent(ctx context.Context, source, binary string) error {
	if err := os.RemoveAll(source); err != nil { // a killed build may have left the folder
		return err
	}
	defer func() { _ = os.RemoveAll(source) }() // if this fails, the next build removes it
	target, mode := "./"+agentPackage, "-mod=readonly"
	var err error
	if root := vendoringModule(); root != "" {
		target, mode, err = ".", "-mod=vendor", borrowVendor(source, root)
	} else {
		err = eachAgentFile(func(name string, data []byte) error { return writeFile(filepath.Join(source, name), data) })
	}
	if err != nil {
		return err
	}
	partial := binary + ".partial"
	err = p.runGo(ctx, source, []string{"GOFLAGS=" + mode, "GOWORK=off", "GO111MODULE=on"}, "build", "-buildvcs=false",
		"-ldflags=-s -w", "-o", partial, target)
	if failure, ok := errors.AsType[*goError](err); ok {
		return unavailable.Errorf("check that the go command is 1.26 or later, and can download modules", "the agent did not build:\n%v", failure)
	}
	if err != nil {
		return err
	}
	return os.Rename(partial, binary)
}

// vendoringModule returns the root of the module around the working folder if that module vendors this exact version of
// the agent, and otherwise "". Such a module may have to build without a network.
func vendoringModule() string {
	root := ModuleRoot(".")
	if root == "" {
		return ""
	}
	differs := eachAgentFile(func(name string, data []byte) error {
		if !strings.HasSuffix(name, ".go") || path.Dir(name) == agentPackage {
			return nil
		}
		vendored, err := os.ReadFile(filepath.Join(root, "vendor", modulePath, name))
		if err == nil && !bytes.Equal(vendored, data) {
			err = errors.New("another version")
		}
		return err
	})
	// The agent's source is vendored as embedded data even when its imports are not, so check that the package is listed.
	list, _ := os.ReadFile(filepath.Join(root, "vendor", "modules.txt"))
	if differs != nil || !bytes.Contains(list, []byte("\n"+modulePath+"/internal/agent\n")) {
		return ""
	}
	return root
}

var moduleLine = regexp.MustCompile(`(?m)^module\s.*$`)

// borrowVendor makes dir a module that uses root's vendor folder. The new module's path is below twomachine's, which
// lets it import the internal agent package.
func borrowVendor(dir, root string) error {
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		return err
	}
	main, err := fs.ReadFile(agentsource.FS, agentPackage+"/main.go")
	if err != nil {
		return err
	}
	return errors.Join(
		writeFile(filepath.Join(dir, "go.mod"), moduleLine.ReplaceAllLiteral(goMod, []byte("module "+modulePath+"/vendored"))),
		writeFile(filepath.Join(dir, "main.go"), main),
		os.Symlink(filepath.Join(root, "vendor"), filepath.Join(dir, "vendor")))
}

func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o600)
}
