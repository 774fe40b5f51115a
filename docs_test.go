package twomachine_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios/scenariotest"
)

func pages(t *testing.T) map[string]string {
	docs, _ := filepath.Glob("docs/*.md")
	examples, _ := filepath.Glob("examples/*/README.md")
	texts := map[string]string{}
	for _, name := range slices.Concat(docs, examples, []string{"README.md", "CONTRIBUTING.md"}) {
		data, err := os.ReadFile(name)
		labtest.Must(t, err)
		texts[name] = string(data)
	}
	return texts
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	for name, text := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(name), found[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestScenariosInTheDocsPass(t *testing.T) {
	labtest.Client(t)
	block := regexp.MustCompile("(?s)```\n(Scenario: .*?)```")
	dir := t.TempDir()
	for name, text := range pages(t) {
		for i, found := range block.FindAllStringSubmatch(text, -1) {
			labtest.Write(t, filepath.Join(dir, name, string(rune('a'+i))+".txtar"), []byte(found[1]))
		}
	}
	scenariotest.Run(t, dir, scenariotest.Options{Strict: true})
}

func TestTestsThatTheDocsNameExist(t *testing.T) {
	defined := labtest.Output(t, "grep", "-rhoE", "--include=*_test.go", `^func Test\w+\(`, ".")
	for _, name := range regexp.MustCompile("`(Test\\w+)").FindAllStringSubmatch(pages(t)["docs/trust.md"], -1) {
		if !strings.Contains(defined, name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}

// Steps and flags are in generated tables. The other names are explained in words.
func TestEveryNameIsInTheDocs(t *testing.T) {
	texts := pages(t)
	for listing, manual := range map[string]string{
		"scenario.txt": texts["docs/scenarios.md"], "compose.txt": texts["docs/compose.md"] + texts["docs/traits.md"],
		"model.txt": texts["docs/model.md"],
	} {
		data, err := os.ReadFile("api/" + listing)
		labtest.Must(t, err)
		for line := range strings.Lines(string(data)) {
			if name := strings.Fields(line)[1]; !strings.Contains(manual, "`"+name) && !strings.Contains(manual, name+":") {
				t.Errorf("the docs do not have the %s", line)
			}
		}
	}
}
