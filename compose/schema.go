package compose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/schema"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/twomachine/twomachine/internal/input/hint"
)

// composeSchema is compiled here because compose-go's own check stops at one
// error. The text is embedded, so only a bad release of it can fail to compile.
var composeSchema = sync.OnceValue(func() *jsonschema.Schema {
	const name = "urn:compose"
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema.Schema))
	if err == nil {
		err = compiler.AddResource(name, document)
	}
	if err != nil {
		panic(fmt.Errorf("reading the Compose schema: %w", err))
	}
	return compiler.MustCompile(name)
})

// A rule is every part of the schema that may apply to one place in a file.
type rule []*jsonschema.Schema

func newRule(schemas ...*jsonschema.Schema) rule {
	var r rule
	for _, s := range schemas {
		if s != nil {
			r = slices.Concat(r, rule{s}, newRule(s.Ref), newRule(slices.Concat(s.AllOf, s.OneOf, s.AnyOf)...))
		}
	}
	return r
}

// key returns the rule for the value of a key, and whether it may be there.
func (r rule) key(key string) (value rule, allowed bool) {
	closed := false
	for _, s := range r {
		value = append(value, newRule(s.Properties[key])...)
		for pattern, property := range s.PatternProperties {
			if pattern.MatchString(key) {
				value = append(value, newRule(property)...)
			}
		}
		closed = closed || s.AdditionalProperties == false || s.UnevaluatedProperties != nil
	}
	return value, len(value) > 0 || !closed
}

func (r rule) item() rule {
	var item rule
	for _, s := range r {
		item = append(item, newRule(s.Items2020)...)
	}
	return item
}

func (r rule) keys() []string {
	var keys []string
	for _, s := range r {
		keys = slices.AppendSeq(keys, maps.Keys(s.Properties))
	}
	return keys
}

func (r rule) allows(jsonType string) bool {
	return slices.ContainsFunc(r, func(s *jsonschema.Schema) bool {
		return s.Types != nil && slices.Contains(s.Types.ToStrings(), jsonType)
	})
}

// checkTopLevel checks a document except for its entries, which other files may still complete.
func checkTopLevel(r *report, document *node) {
	top := document.with()
	for _, n := range document.live() {
		if slices.Contains(sections, n.key) && n.shape == mapping {
			n = n.with()
		}
		top.children = append(top.children, n)
	}
	checkKeys(r, top, newRule(composeSchema()), nil)
	checkValues(r, top, func([]string) bool { return false })
	warnIgnored(r, top, "")
}

// checkEntry checks each layer of an entry against the schema.
func checkEntry(r *report, e *entry) {
	section, _ := newRule(composeSchema()).key(e.section)
	rule, allowed := section.key(e.name)
	if !allowed || len(rule) == 0 {
		r.reject(e.layers[len(e.layers)-1].node, "use letters, digits, and . _ -", "%q cannot be a name under %s", e.name, e.section)
		return
	}
	for _, l := range e.layers {
		checkKeys(r, l.node, rule, []string{e.section, e.name})
		if l.rejected {
			continue
		}
		document := nest(e.section, nest(e.name, l.node))
		checkValues(r, document, func(path []string) bool { return e.find(path[2:]...) != nil })
		l.rejected = document.children[0].children[0].rejected
	}
}

// checkKeys rejects unknown keys. The schema library cannot: when one value of
// a service is wrong, it calls all the service's keys unknown.
//
// It also converts YAML 1.1's yes and no to booleans. compose-go would do that too, but would write to the global logger.
func checkKeys(r *report, n *node, rule rule, path []string) {
	if n.shape == scalar && rule.allows("boolean") && !rule.allows("number") {
		if value, ok := parseBool(n.text()); ok {
			n.scalar = value
		}
	}
	if n.shape == list {
		for _, item := range n.live() {
			checkKeys(r, item, rule.item(), path)
		}
	}
	if n.shape != mapping || !rule.allows("object") {
		return
	}
	mayExtend := len(path) == 0 || len(path) == 2 && path[0] == "services"
	for _, c := range n.live() {
		value, allowed := rule.key(c.key)
		known := rule.keys()
		switch {
		case strings.HasPrefix(c.key, "x-") && allowed && len(known) > 0:
			checkExtensionName(r, c, mayExtend)
		case allowed && (len(value) > 0 || len(known) == 0):
			checkKeys(r, c, value, append(slices.Clip(path), c.key))
		case len(known) == 0:
			r.reject(c, "use letters, digits, and . _ -", "%q cannot be a name under %s", c.key, path[len(path)-1])
		default:
			r.reject(c, unknownKeyFix(c, known, mayExtend), "unknown key %q %s", c.key, place(path))
		}
	}
}

func unknownKeyFix(n *node, known []string, mayExtend bool) string {
	const shortList = 12
	switch {
	case mayExtend && slices.Contains(serviceSettings, n.key):
		return "move it under " + extensionKey
	case mayExtend && slices.Contains(known, "services") && (n.child("image") != nil || n.child("build") != nil):
		return "indent it under services:"
	case mayExtend:
		known = append(known, extensionKey)
	}
	if len(known) <= shortList {
		return hint.Choose(n.key, known)
	}
	return suggest(n.key, known, "check its indentation, or begin a key of your own with x-")
}

func place(path []string) string {
	if len(path) == 0 {
		return "at top level"
	}
	return "in " + strings.Join(path, ".")
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, true
	case "false", "no", "n", "off":
		return false, true
	}
	return false, false
}
