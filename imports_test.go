package twomachine_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// layers returns the packages in the order of the table in docs/architecture.md.
func layers(t *testing.T) (paths []string) {
	page, err := os.ReadFile("docs/architecture.md")
	labtest.Must(t, err)
	_, table, _ := strings.Cut(string(page), "<!-- packages -->")
	table, _, _ = strings.Cut(table, "<!-- end -->")
	for _, row := range regexp.MustCompile(`(?m)^\| [^|]*`).FindAllString(table, -1) {
		for _, match := range regexp.MustCompile("(\\*\\*)?`(.+?)`").FindAllStringSubmatch(row, -1) {
			if match[1] == "" && !strings.HasPrefix(match[2], "cmd/") {
				match[2] = "internal/" + match[2]
			}
			paths = append(paths, module+match[2])
		}
	}
	// The root package only embeds the agent's source.
	return slices.Insert(paths, slices.Index(paths, module+"internal/host/agentsource"), strings.TrimSuffix(module, "/"))
}

// outOfOrder describes each package that the order lacks, and each import that does not lead further down it.
func outOfOrder(order []string, loaded []*packages.Package) (faults []string) {
	for _, p := range loaded {
		place := slices.Index(order, p.PkgPath)
		if place < 0 {
			faults = append(faults, p.PkgPath+" is not in the table")
		}
		for imported := range p.Imports {
			if strings.HasPrefix(imported+"/", module) && slices.Index(order, imported) <= place {
				faults = append(faults, p.PkgPath+" may not import "+imported)
			}
		}
	}
	return faults
}

func TestImportsPointDownTheTable(t *testing.T) {
	forTests := regexp.MustCompile("/(examples|testutil|dockertest)(/|$)")
	loaded := load(t, packages.NeedImports, "./...")
	loaded = slices.DeleteFunc(loaded, func(p *packages.Package) bool { return forTests.MatchString(p.PkgPath) })
	order := layers(t)
	if faults := outOfOrder(order, loaded); len(faults) > 0 || len(order) != len(loaded) {
		t.Errorf("docs/architecture.md lists %d packages, and there are %d\n%s", len(order), len(loaded), strings.Join(faults, "\n"))
	}
	slices.Reverse(order)
	if len(outOfOrder(order, loaded)) == 0 {
		t.Error("the reverse order passes too")
	}
}

// The order alone would allow these, but each would make a program larger than it needs to be.
func TestWhatAPackageMustNotReach(t *testing.T) {
	barred := map[string][]string{
		"stub":                     {module},
		"internal/agent/wire":      {module},
		"internal/report/events":   {module},
		"internal/report/publish":  {module + "machines"},
		"internal/report/terminal": {module + "machines", module + "topology"},
		"internal/agent":           {module + "topology", "github.com/docker/", "github.com/compose-spec/", "testing"},
		"compose":                  {module + "machines", module + "internal/host/docker", "github.com/docker/docker/", "testing"},
		"machines":                 {module + "internal/agent/proc", "testing"},
		"cmd/twomachine":           {"testing"},
		"scenarios":                {"testing"},
	}
	for name, prefixes := range barred {
		root := load(t, packages.NeedImports|packages.NeedDeps, "./"+name)
		packages.Visit(root, nil, func(p *packages.Package) {
			if p != root[0] && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.PkgPath, prefix) }) {
				t.Errorf("%s reaches %s", name, p.PkgPath)
			}
		})
	}
}
