package twomachine_test

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const module = "github.com/twomachine/twomachine/"

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | mode}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		t.Fatal("loading", patterns, err)
	}
	return loaded
}

// TestPromisedNames makes each change to what is promised show in a review.
func TestPromisedNames(t *testing.T) {
	var lines []string
	for _, pkg := range load(t, packages.NeedTypes, "./compose", "./machines", "./scenarios/...", "./stub", "./topology") {
		for _, name := range pkg.Types.Scope().Names() {
			lines = append(lines, describe(pkg.Types.Scope().Lookup(name))...)
		}
	}
	slices.Sort(lines)
	labtest.Promised(t, "go.txt", lines)
	for _, line := range lines {
		if strings.Contains(line, "/") {
			t.Errorf("a type that is internal, or another module's, is promised: %s", line)
		}
	}
}

// describe gives a line for an exported name, and for each of its fields and
// methods. Only a package that must not appear is named by its path.
func describe(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	qualify := func(p *types.Package) string {
		standard := !strings.Contains(p.Path(), ".")
		if standard || strings.HasPrefix(p.Path(), module) && !strings.Contains(p.Path(), "/internal/") {
			return p.Name()
		}
		return p.Path()
	}
	name := object.Pkg().Name() + "." + object.Name()
	line := func(name string, of types.Type) string { return fmt.Sprint(name, " ", types.TypeString(of, qualify)) }
	if _, isType := object.(*types.TypeName); !isType {
		return []string{line(name, object.Type())}
	}
	lines := []string{line(name, object.Type().Underlying())}
	if s, isStruct := object.Type().Underlying().(*types.Struct); isStruct {
		lines = []string{name + " struct"}
		for field := range s.Fields() {
			if field.Exported() {
				lines = append(lines, line(name+"."+field.Name(), field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, line(name+"."+method.Obj().Name(), method.Type()))
		}
	}
	return lines
}
