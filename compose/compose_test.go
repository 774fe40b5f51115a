package compose_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/topology"
)

func ExampleLoad() {
	t, err := compose.Load(context.Background(), compose.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, m := range t.Machines {
		fmt.Println(m.Name, m.PrivatePaths(), t.Logins(m.Name))
	}
	// Output:
	// surface [/opt/surface-home /srv/surface-work/project] [engine]
	// engine [/opt/engine-home /srv/engine-work/project] []
	// model [] []
}

func TestDefaultTopology(t *testing.T) {
	parent := unpack(t, "services: {other: {image: a}}\n-- empty/compose.override.yaml --\n")
	for _, dir := range []string{"", filepath.Join(parent, "empty")} {
		got := mustLoad(t, compose.Options{Dir: dir})
		equal(t, "machines", got.Names(), []string{"surface", "engine", "model"})
		equal(t, "networks", got.Networks, []topology.Network{{Name: "default", Internal: true}})
		equal(t, "files and warnings", len(got.Files)+len(got.Warnings), 0)
	}
	written, _ := load(t, "services: {engine: {}}")
	equal(t, "a file's network", written.Networks, []topology.Network{{Name: "default"}})
}

func TestWhichFilesAreRead(t *testing.T) {
	dir := unpack(t, `
-- docker-compose.yml --
services: {zebra: {image: "a:${TAG}"}, ant: {image: a}}
-- docker-compose.override.yml --
services: {moth: {image: a}, zebra: {user: override}}
-- ci.yaml --
services: {zebra: {user: ci}}
-- .env --
TAG=dot
-- ci.env --
TAG=ci
`)
	in := func(name string) string { return filepath.Join(dir, name) }

	found := mustLoad(t, compose.Options{Dir: dir})
	equal(t, "files", found.Files, []string{in("docker-compose.yml"), in("docker-compose.override.yml")})
	equal(t, "order", found.Names(), []string{"zebra", "ant", "moth"})
	equal(t, "image and user", found.Machines[0].Image.Name+" "+found.Machines[0].User, "a:dot override")

	named := compose.Options{Files: []string{in("docker-compose.yml"), in("ci.yaml")}, EnvFiles: []string{in("ci.env")}, Dir: dir}
	got := mustLoad(t, named)
	equal(t, "no override file", got.Names(), []string{"zebra", "ant"})
	equal(t, "image and user", got.Machines[0].Image.Name+" "+got.Machines[0].User, "a:ci ci")

	t.Setenv("TAG", "process")
	equal(t, "the environment wins", mustLoad(t, named).Machines[0].Image.Name, "a:process")

	wantRefusal(t, compose.Options{Files: []string{in("absent.yaml")}}, "absent.yaml: cannot read the file: no such file")
	wantRefusal(t, compose.Options{Files: []string{dir}}, "cannot read the file: is a directory")
	wantRefusal(t, compose.Options{Dir: in("ci.yaml")}, "cannot search the folder: not a directory")
	wantRefusal(t, compose.Options{Dir: dir, EnvFiles: []string{in("absent.env")}}, "absent.env: cannot read the file")
}

// Docker Compose has had both bugs: docker/compose#12693 and docker/compose#11955.
func TestProfileKeepsItsEnvFileFromAnotherFolder(t *testing.T) {
	dir := unpack(t, `
services:
  engine: {}
  debug: {image: a, profiles: [debug], env_file: ./env/debug.env}
  load: {image: a, profiles: [load], env_file: absent.env}
-- .env --
COMPOSE_PROFILES=debug
-- env/debug.env --
LEVEL=trace
-- elsewhere/.env --
COMPOSE_PROFILES=load
`)
	t.Chdir(filepath.Join(dir, "elsewhere"))
	got := mustLoad(t, compose.Options{Files: []string{"../compose.yaml"}})
	equal(t, "machines", got.Names(), []string{"engine", "debug"})
	equal(t, "environment", got.Machines[1].Env, []string{"LEVEL=trace"})
	wantRefusal(t, compose.Options{Dir: "..", Profiles: []string{"load"}}, "absent.env: cannot read the file")
}

func TestLocate(t *testing.T) {
	dir := unpack(t, `
x-twomachine: {go: ./cmd/app}
services:
  engine:
    pid: host
-- bad.yaml --
services: {engine: {imag: a}}
`)
	t.Chdir(t.TempDir())
	scenario, err := filepath.Abs("a.txtar")
	if err != nil {
		t.Fatal(err)
	}
	opts := compose.Options{Dir: dir}
	origin := compose.Options{GoDir: "/module", Locate: func(pos topology.Pos) topology.Pos {
		equal(t, "the folder that Locate is given", filepath.Dir(pos.File), dir)
		return topology.Pos{File: scenario, Line: pos.Line + 100, Column: pos.Column}
	}}
	got := mustLoadFrom(t, origin, opts)
	equal(t, "machine", got.Machines[0].Pos.String(), "a.txtar:103:3")
	equal(t, "warning", got.Warnings[0].Pos.String(), "a.txtar:104:5")
	equal(t, "package", got.Machines[0].Go, []topology.GoPackage{
		{Path: "./cmd/app", Dir: "/module", Pos: topology.Pos{File: "a.txtar", Line: 101, Column: 16}},
	})

	opts.Files = []string{filepath.Join(dir, "bad.yaml")}
	opts.Locate = origin.Locate
	_, err = compose.Load(t.Context(), opts)
	labtest.Fails(t, err, `a.txtar:101:21: unknown key "imag"`)
}

func TestLayout(t *testing.T) {
	dir := unpack(t, "services: {engine: {user: dev, working_dir: /work, command: serve}}")
	m := mustLoad(t, compose.Options{Dir: dir, Layout: topology.Same}).Machines[0]
	equal(t, "user and folder", []string{m.Command.User, m.Command.Dir}, []string{"shared-user", "/srv/shared-work/project"})
	wantRefusal(t, compose.Options{Layout: "apart"}, `unknown layout "apart"`)
}

func TestLimits(t *testing.T) {
	lines := func(n int, line func(i int) string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(line(i) + "\n")
		}
		return text.String()
	}
	services := func(n int) string {
		return "services:\n" + lines(n, func(i int) string { return fmt.Sprintf("  s%d: {image: a}", i) })
	}
	full, _ := load(t, services(topology.MaxMachines))
	equal(t, "a full lab", len(full.Machines), topology.MaxMachines)

	for want, archive := range map[string]string{
		"compose.yaml:66:3: s64 takes the lab past its limit of 64 machines": services(65),
		"compose.yaml: the file is larger than the limit of 4 MiB":           services(1) + strings.Repeat("#", 4<<20),
		"the value of V is larger than the limit of 1 MiB": services(1) +
			"-- .env --\nV=x\n" + strings.Repeat("V=$V$V$V$V$V$V$V$V\n", 9),
		"compose.yaml:1:24: a line of the value has more than the limit of 1000 variables": "services: {s0: {image: '" +
			strings.Repeat("${A:-b}", 1001) + "'}}",
		".env:1:1: a line of the value has more than the limit of 1000 variables": services(1) +
			"-- .env --\nV=" + strings.Repeat("${A:-b}", 1001),
		"compose.yaml:1001:1: the project reads more than 500 files and documents": strings.Repeat(
			"---\nservices: {s0: {image: a}}\n", 501),
		"compose.yaml:1:12: services.s0 holds more than the limit of 5000 values": "services: {s0: {command: [" +
			strings.Repeat("a,", 5000) + "]}}",
		"compose.yaml:3:1: x-twomachine holds more than the limit of 5000 values": services(1) +
			"x-twomachine: {go: [" + strings.Repeat("a,", 5000) + "]}",
		"compose.yaml:5003:3: the project has more than the limit of 5000 services, networks,": services(1) +
			"volumes:\n" + lines(5000, func(i int) string {
			return fmt.Sprintf("  v%d:", i)
		}),
		"extends a chain of more than 100 services": services(1) + lines(101, func(i int) string {
			return fmt.Sprintf("  s%d: {extends: s%d, profiles: [off]}", i+1, i)
		}),
		"the project reads more than 500 files": "include: [0.yaml]\n" + lines(30, func(i int) string {
			return fmt.Sprintf("-- %d.yaml --\ninclude: [%d.yaml, %[2]d.yaml]", i, i+1)
		}) + "-- 30.yaml --\n",
	} {
		wantRefusal(t, compose.Options{Dir: unpack(t, archive)}, want)
	}
}

func TestNoLaterFileIsReportedForTooManyValues(t *testing.T) {
	dir := unpack(t, "# "+strings.Repeat(",", 250_001)+"\n-- compose.override.yaml --\nservices: {engine: {}}\n")
	_, err := compose.Load(t.Context(), compose.Options{Dir: dir})
	if got := problemsOf(t, err); len(got) != 1 || !strings.Contains(got.Error(), "compose.yaml:1:250003: the YAML passes its limit") {
		t.Errorf("got:\n%v", got)
	}
}

func TestNoHome(t *testing.T) {
	dir := unpack(t, `services: {engine: {volumes: ["~/.ssh:/keys"]}}`)
	t.Setenv("HOME", "/home/someone")
	equal(t, "source", mustLoad(t, compose.Options{Dir: dir}).Machines[0].Mounts[0].Source, "/home/someone/.ssh")
	t.Setenv("HOME", "")
	wantRefusal(t, compose.Options{Dir: dir}, "begins with ~, and HOME is not set")
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compose.Load(ctx, compose.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestConcurrentLoadsAgree(t *testing.T) {
	archive, err := os.ReadFile("testdata/projects/include.txtar")
	if err != nil {
		t.Fatal(err)
	}
	opts := compose.Options{Dir: unpack(t, string(archive))}
	results := make([]*topology.Topology, 8)
	errs := make([]error, len(results))
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i], errs[i] = compose.Load(t.Context(), opts) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for _, got := range results[1:] {
		equal(t, "topology", got, results[0])
	}
}

func TestCommentAfterAnEmptyValue(t *testing.T) {
	got, _ := load(t, "services: {app: {image: a, env_file: .env}}\n-- .env --\nA=  # one # two\nB=#b # three\nC='' # four\n")
	equal(t, "environment", got.Machines[0].Env, []string{"A=# one", "B=#b", "C="})
	if text := got.Warnings.Error(); !strings.Contains(text, "takes a comment that follows an empty value for the value") {
		t.Errorf("the warnings are %q", text)
	}
}

func TestEnvFilesVariableIsIgnoredAloud(t *testing.T) {
	t.Setenv("COMPOSE_ENV_FILES", "other.env")
	got, _ := load(t, "services: {app: {image: '${IMAGE}'}}\n-- .env --\nIMAGE=a\n-- other.env --\nIMAGE=b\n")
	equal(t, "image", got.Machines[0].Image.Name, "a")
	if text := got.Warnings.Error(); !strings.Contains(text, "COMPOSE_ENV_FILES is ignored") {
		t.Errorf("the warnings are %q", text)
	}
}
