package scenariotest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	reportjson "github.com/twomachine/twomachine/internal/report/json"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const usersModule = `
-- cmd/hello/main.go --
package main

import "os"

func main() {
	name, _ := os.Hostname()
	os.Stdout.WriteString("hello from " + name + "\n")
}
-- e2e/e2e_test.go --
package e2e

import (
	"os"
	"testing"

	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m)) }

func TestScenarios(t *testing.T) { scenariotest.Run(t, "testdata", scenariotest.Options{ReportDir: "out"}) }

func TestByHand(t *testing.T) {
	lab := scenariotest.Lab(t, scenariotest.Options{Go: []string{"./cmd/hello"}})
	res, err := lab.Machine("surface").Run(t.Context(), "ssh engine hello; sleep 300 &")
	if err != nil || res.Stdout != "hello from engine\n" {
		t.Fatal(res, err)
	}
	firstAddress = lab.Machine("engine").Addr().String()
}

var firstAddress string

func TestByHandAgain(t *testing.T) {
	if at := scenariotest.Lab(t).Machine("engine").Addr().String(); at != firstAddress {
		t.Fatal("the networks were not used again:", at, firstAddress)
	}
}
`

// writeModule makes dir a module that imports this one, with more lines in its go.mod.
func writeModule(t *testing.T, dir, more string) {
	root, err := filepath.Abs("../..")
	labtest.Must(t, err)
	goMod, err := os.ReadFile(root + "/go.mod")
	labtest.Must(t, err)
	goSum, err := os.ReadFile(root + "/go.sum")
	labtest.Must(t, err)
	const ours = "github.com/twomachine/twomachine"
	// With our requirements as its own, it needs nothing that is not downloaded already.
	text := strings.Replace(string(goMod), ours, "example.com/app", 1)
	text += "require " + ours + " v0.0.0\nreplace " + ours + " => \"" + root + "\"\n"
	labtest.Write(t, dir+"/go.mod", []byte(text+more))
	labtest.Write(t, dir+"/go.sum", goSum)
}

// TestFromAnotherModule runs go test as a user would, on a module that imports this one.
func TestFromAnotherModule(t *testing.T) {
	t.Parallel()
	client := labtest.Client(t)
	dir := labtest.Files(t, usersModule)
	writeModule(t, dir, "")
	for name, text := range map[string]string{
		"e2e/testdata/passes.txtar": "Go: ./cmd/hello\nsurface$ ssh engine hello\nstdout 'from engine'\n",
		"e2e/testdata/more/fails.txtar": "surface$ false\nartifact surface:/etc/passwd\n-- compose.yaml --\n" +
			"services: {surface: {network_mode: none}}\n",
		"e2e/testdata/more/passes.txtar": "skip its name is not unique\n",
		"e2e/testdata/bad.txtar":         "exsts surface:x\n",
	} {
		labtest.Write(t, filepath.Join(dir, name), []byte(text))
	}
	binary := filepath.Join(dir, "e2e.test")
	labtest.Output(t, "go", "test", "-C", dir, "-c", "-o", binary, "./e2e")
	goTest := func(env ...string) string {
		cmd := exec.CommandContext(t.Context(), binary, "-test.v")
		cmd.Dir, cmd.Env = filepath.Join(dir, "e2e"), append(os.Environ(), env...)
		out, _ := cmd.CombinedOutput() // the bad file always fails
		if left := labtest.OwnedBy(t, client, cmd.Process.Pid); len(left) > 0 {
			t.Errorf("the tests left %v", left)
		}
		// Quoted, its results cannot be taken for this run's own.
		return strings.ReplaceAll(string(out), "--- ", "»")
	}

	labtest.Contains(t, goTest(), "»PASS: TestScenarios/passes", "»FAIL: TestScenarios/more/fails",
		"testdata/more/fails.txtar:1: surface$ false",
		"»FAIL: TestScenarios/bad", "testdata/bad.txtar:1:1: unknown verb", "»PASS: TestByHand ", "»PASS: TestByHandAgain",
		"leftover on surface: ")
	checkReport(t, filepath.Join(dir, "e2e/out"))
	const noDaemon = "DOCKER_HOST=unix:///nonexistent/docker.sock"
	labtest.Contains(t, goTest(noDaemon, "TWOMACHINE_REQUIRE="), "»SKIP: TestScenarios/passes", "»SKIP: TestByHand",
		"»FAIL: TestScenarios/bad",
		"could not run here: no Docker daemon at unix:///nonexistent/docker.sock")
	labtest.Contains(t, goTest(noDaemon, "TWOMACHINE_REQUIRE=1"), "»FAIL: TestScenarios/passes", "»FAIL: TestByHand",
		"TWOMACHINE_REQUIRE is set")
}

// checkReport wants one report for all the subtests, including the file that did not load.
func checkReport(t *testing.T, dir string) {
	t.Helper()
	r, err := reportjson.Read(filepath.Join(dir, "report.json"))
	labtest.Must(t, err)
	defer r.Close()
	var got strings.Builder
	for i, s := range r.Scenarios {
		result := r.Representative(i)
		fmt.Fprintf(&got, "%s %s; %s; %s\n", result.File, result.Outcome, s.Replay, result.Reason)
	}
	labtest.Contains(t, got.String(), "testdata/bad.txtar failed; go test -run '^TestScenarios$/^bad$'; testdata/bad.txtar:1:1: unknown verb",
		"testdata/more/fails.txtar failed", "testdata/more/passes.txtar skipped", "testdata/passes.txtar passed")
	for _, name := range []string{"report.html", "report.md", "junit.xml", "report-files/fails/surface-line2/passwd"} {
		_, err := os.Stat(filepath.Join(dir, name))
		labtest.Must(t, err)
	}
}
