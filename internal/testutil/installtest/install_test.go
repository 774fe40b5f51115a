//go:build nightly && linux

// Package installtest_test gets twomachine in each way that docs/install.md
// gives, and uses it from an empty folder. Each way compiles from cold.
package installtest_test

import (
	"debug/elf"
	"debug/macho"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const module = "github.com/twomachine/twomachine"

// sh runs a script in dir, which must succeed, and returns all that it printed.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GOFLAGS=", "GITHUB_ACTIONS="), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return string(out)
}

// source returns a Git repository of the files as they are now. Its agent differs
// from any other, so that no cache can stand in for a way of getting one.
func source(t *testing.T) string {
	t.Helper()
	labtest.Client(t)
	dir := t.TempDir()
	sh(t, labtest.Root("."), `git ls-files -co --exclude-standard -z | tar --null --ignore-failed-read -T - -cf - | tar -C "$TO" -xf -`,
		"TO="+dir)
	sh(t, dir, `echo "// $PWD" >>internal/agent/agent.go
git init -qb main && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm source && git tag v0.0.1`)
	return dir
}

// fromGit has the go command fetch this module from a repository, into a cache
// of its own, so that the usual one never holds a made-up version.
func fromGit(t *testing.T, repository string) []string {
	own := t.TempDir()
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", own).Run() }) //nolint:noctx // the test's context has ended
	return []string{
		"GOPRIVATE=" + module, "GOMODCACHE=" + own, "TWOMACHINE_CACHE=" + t.TempDir(),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
}

const firstUse = "twomachine init demo; twomachine run demo; twomachine version"

func TestNightlyGoInstall(t *testing.T) {
	bin := t.TempDir()
	env := append(fromGit(t, source(t)), "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
	out := sh(t, t.TempDir(), "go install "+module+"/cmd/twomachine@latest; "+firstUse, env...)
	labtest.Contains(t, out, "building the agent", "PASS demo/hello.txtar", "twomachine v0.0.1 ")
}

func TestNightlyArchives(t *testing.T) {
	src, dist := source(t), t.TempDir()
	labtest.Contains(t, sh(t, src, `scripts/release v1.2.3 "$DIST"; git status --porcelain | wc -l`, "DIST="+dist), "\n0\n")
	labtest.Must(t, os.RemoveAll(src))
	sh(t, dist, `sha256sum -c SHA256SUMS; for archive in *.tar.gz; do tar -xzf $archive; done`)
	folder := func(platform string) string { return filepath.Join(dist, "twomachine-v1.2.3-"+platform) }
	for arch, want := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		file, err := elf.Open(folder("linux-"+arch) + "/twomachine")
		labtest.Must(t, err)
		if labtest.Must(t, file.Close()); file.Machine != want {
			t.Errorf("the program for linux-%s is for %v", arch, file.Machine)
		}
	}
	for arch, want := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
		file, err := macho.Open(folder("darwin-"+arch) + "/twomachine")
		labtest.Must(t, err)
		if labtest.Must(t, file.Close()); file.Cpu != want {
			t.Errorf("the program for darwin-%s is for %v", arch, file.Cpu)
		}
	}
	ours := folder("linux-" + runtime.GOARCH)
	labtest.Contains(t, sh(t, ours, "bash -c '. completions/twomachine.bash; complete -p twomachine'; cat THIRD-PARTY-NOTICES"),
		"-F __start_twomachine", "==== golang.org/x/crypto\n\nCopyright")
	// The PATH has the program and nothing else.
	out := sh(t, t.TempDir(), firstUse+"; twomachine doctor", "PATH="+ours, "TWOMACHINE_CACHE="+t.TempDir())
	labtest.Contains(t, out, "copying the agent", "PASS demo/hello.txtar", "twomachine v1.2.3 ", "ok    go      there is none")
}

const usersTest = `package app

import (
	"testing"

	"` + module + `/scenarios/scenariotest"
)

func TestScenarios(t *testing.T) { scenariotest.Run(t, "demo") }

func TestByHand(t *testing.T) {
	res, err := scenariotest.Lab(t).Machine("surface").Run(t.Context(), "ssh engine pwd")
	if err != nil || res.Stdout != "/opt/engine-home\n" || answer() != 42 {
		t.Fatal(res, err)
	}
}
`

func TestNightlyAnotherModule(t *testing.T) {
	dir, env := t.TempDir(), append(fromGit(t, source(t)), "CGO_ENABLED=1", "TWOMACHINE_REQUIRE=1")
	labtest.Write(t, dir+"/app_test.go", []byte(usersTest))
	labtest.Write(t, dir+"/app.go", []byte("package app\n\n// static int answer(void) { return 42; }\nimport \"C\"\n\n"+
		"func answer() int { return int(C.answer()) }\n"))
	sh(t, dir, "go mod init example.com/app; go get -tool "+module+"/cmd/twomachine; go mod tidy; go tool twomachine init demo; go mod vendor",
		env...)
	passes := []string{"PASS: TestScenarios/hello", "PASS: TestByHand"}
	quoted := func(out string) string { return strings.ReplaceAll(out, "--- ", "") } // or it could be taken for this run's own

	// With no network and no cache of modules, the agent can only come from the vendor folder.
	vendored := sh(t, dir, "go test -v .", append(env, "GOPROXY=off", "GOMODCACHE="+t.TempDir())...)
	labtest.Contains(t, quoted(vendored), append(passes, "building the agent")...)
	labtest.Contains(t, quoted(sh(t, dir, "rm -r vendor; go test -v -race .", env...)), passes...)
}
