package compose_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/schema"

	"github.com/twomachine/twomachine/compose"
	"github.com/twomachine/twomachine/topology"
)

// needNothing lists the keys that leave no trace in a topology, and why.
var needNothing = map[string]string{
	"version":                          "Compose ignores it too",
	"services.*.init":                  "the agent is process 1, and reaps",
	"services.*.expose.[]":             "machines on one network reach all of each other's ports",
	"services.*.ports.[].published":    "a lab picks free ports",
	"services.*.ports.[].name":         "it only documents the port",
	"services.*.ports.[].app_protocol": "it only documents the port",
}

// refusals lists the keys whose effect is that a sample is refused.
var refusals = map[string]string{"services.*.env_file.[].required": "absent.env: cannot read the file"}

// TestNoKeyIsDroppedSilently loads each key of the Compose schema, in each of
// its forms, with two values. The two must give different topologies, or else
// a warning or refusal at that key must name it.
func TestNoKeyIsDroppedSilently(t *testing.T) {
	if testing.Short() {
		t.Skip("the test takes several seconds")
	}
	dir := unpack(t, keyFiles)
	leaves := schemaLeaves(t)
	if len(leaves) < 500 {
		t.Fatalf("the walk found only %d keys", len(leaves))
	}
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		first, noticed := loadKey(t, dir, path, leaves[path][0])
		if !noticed {
			second, named := loadKey(t, dir, path, leaves[path][1])
			noticed = named || first != second
		}
		if _, excused := needNothing[path]; noticed && excused {
			t.Errorf("%s has an effect: take it out of needNothing", path)
		} else if !noticed && !excused {
			t.Errorf("%s is dropped silently: %v and %v give the same topology and no warning", path, leaves[path][0], leaves[path][1])
		}
	}
	for path := range needNothing {
		if _, ok := leaves[path]; !ok {
			t.Errorf("%s is not in the schema: take it out of needNothing", path)
		}
	}
}

var (
	position = regexp.MustCompile(`"Pos":\{[^}]*\}`)
	omitted  = regexp.MustCompile(`^(.*) (is|are) (ignored|left out|not supported)`)
)

// loadKey returns the topology as text, without warnings and positions, and whether Load named the key.
func loadKey(t *testing.T, dir, path string, value any) (string, bool) {
	t.Helper()
	text, err := json.MarshalIndent(documentWith(t, path, value), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "compose.yaml"), string(text))
	lines := strings.Split(string(text), "\n")
	namesKey := func(p topology.Problem) bool {
		line, subject := strings.TrimSpace(lines[min(p.Pos.Line, len(lines))-1]), omitted.FindString(p.Message)
		return slices.ContainsFunc(strings.Split(path, "."), func(key string) bool {
			return strings.Contains(subject, key) && (line == "{" || strings.HasPrefix(line, `"`+key+`":`))
		})
	}
	got, err := compose.Load(t.Context(), compose.Options{Dir: dir})
	if err != nil {
		effect, expected := refusals[path]
		if !slices.ContainsFunc(problemsOf(t, err), namesKey) && (!expected || !strings.Contains(err.Error(), effect)) {
			t.Errorf("%s needs a better sample than %v:\n%v", path, value, err)
		}
		return "", true
	}
	named := slices.ContainsFunc(got.Warnings, namesKey)
	got.Warnings = nil
	return position.ReplaceAllString(show(t, got), ""), named
}

// A jsonSchema is the part of JSON Schema that says which keys there are.
type jsonSchema struct {
	Ref                 string                 `json:"$ref"`
	Defs                map[string]*jsonSchema `json:"$defs"`
	Type                json.RawMessage
	Enum                []any
	Properties          map[string]*jsonSchema
	PatternProperties   map[string]*jsonSchema
	Items               *jsonSchema
	AllOf, OneOf, AnyOf []*jsonSchema
}

// schemaLeaves gives two values for each path at which the schema has a
// scalar. In a path, * is a name and [] an item.
func schemaLeaves(t *testing.T) map[string][2]any {
	t.Helper()
	var root jsonSchema
	if err := json.Unmarshal([]byte(schema.Schema), &root); err != nil {
		t.Fatal(err)
	}
	leaves := map[string][2]any{}
	var walk func(s *jsonSchema, path string)
	walk = func(s *jsonSchema, path string) {
		if s == nil {
			return
		}
		for _, form := range slices.Concat(s.AllOf, s.OneOf, s.AnyOf, []*jsonSchema{root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")]}) {
			walk(form, path)
		}
		for key, property := range s.Properties {
			walk(property, path+"."+key)
		}
		for pattern, property := range s.PatternProperties {
			if pattern != "^x-" {
				walk(property, path+".*")
			}
		}
		walk(s.Items, path+".[]")
		if values, ok := samples(s, strings.TrimPrefix(path, ".")); ok {
			leaves[path[1:]] = values
		}
	}
	walk(&root, "")
	return leaves
}
