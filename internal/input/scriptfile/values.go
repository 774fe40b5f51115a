package scriptfile

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/twomachine/twomachine/internal/input/hint"
)

// These limits exist because aliases can make a small file expand to a huge or endless document.
const (
	maxValues = 1 << 26 // approximate bytes
	maxDepth  = 64
)

// keys maps each allowed key of a mapping to the function that reads its value.
type keys map[string]func(*yaml.Node)

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func oneOrMore(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// withinBudget counts n against the size limit, and reports whether n may still be read.
func (r *reader) withinBudget(n *yaml.Node) bool {
	const overhead = 256
	before := r.visited
	r.visited += overhead + len(n.Value)
	if before <= maxValues && r.visited > maxValues {
		r.report(n, "use fewer aliases", "the script is too large once its aliases are filled in")
	}
	return r.visited <= maxValues
}

// mapping reads n's keys and, if at is set, notes where each is.
func (r *reader) mapping(n *yaml.Node, what string, at *place, known keys) {
	if at != nil {
		r.places[*at] = n
	}
	names := slices.Sorted(maps.Keys(known))
	n = resolve(n)
	if !r.withinBudget(n) {
		return
	}
	if n.Kind != yaml.MappingNode {
		r.report(n, "write key: value lines, with keys from: "+strings.Join(names, ", "), "%s must be a mapping", what)
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], resolve(pair[1])
		switch read := known[key.Value]; {
		case !r.withinBudget(value):
		case strings.HasPrefix(key.Value, "x-"): // a place for anchors
		case read == nil:
			r.report(key, hint.Choose(key.Value, names), "unknown key %q in %s", key.Value, what)
		case seen[key.Value]:
			r.report(key, "keep one of the two, or begin a new item with a dash", "%s has %s twice", what, key.Value)
		default:
			seen[key.Value] = true
			if at != nil {
				r.places[place{at.rule, at.reply, key.Value}] = key
			}
			read(value)
		}
	}
}

// anyText takes a scalar as it is written, so that 42 and no are text too.
func (r *reader) anyText(into *string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		*into = n.Value
		if r.withinBudget(n) && n.Kind != yaml.ScalarNode {
			r.report(n, "put it in quotes if it holds a colon or begins with a bracket", "this must be text")
		}
	}
}

func (r *reader) text(into *string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		r.anyText(into)(n)
		if n.Kind == yaml.ScalarNode && n.Value == "" {
			r.report(n, "give it a value, in quotes if it begins with #, or remove the key", "this is empty")
		}
	}
}

func (r *reader) number(n *yaml.Node) int {
	number, err := strconv.Atoi(n.Value)
	if err != nil || number < 1 {
		r.report(n, "give a whole number, or remove the key", "%q is not a number of 1 or more", n.Value)
		return 0
	}
	return number
}

func (r *reader) count(into *int) func(*yaml.Node) {
	return func(n *yaml.Node) { *into = r.number(n) }
}

func (r *reader) boolean(into *bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if err := n.Decode(into); err != nil {
			r.report(n, "write true or false", "%q is not a boolean", n.Value)
		}
	}
}

// duration reads a duration. With bareSeconds, a number without a unit means seconds, as in HTTP's Retry-After.
func (r *reader) duration(into *time.Duration, bareSeconds bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		text := n.Value
		if _, err := strconv.Atoi(text); err == nil && bareSeconds {
			text += "s"
		}
		var err error
		*into, err = time.ParseDuration(text)
		if err != nil || *into < 0 {
			r.report(n, "give a number and a unit, such as 500ms or 2s", "%q is not a duration", n.Value)
		}
	}
}

// appendJSON keeps the order of keys.
func (r *reader) appendJSON(out []byte, n *yaml.Node, depth int) []byte {
	n = resolve(n)
	if !r.withinBudget(n) {
		return out
	}
	if depth == maxDepth {
		r.report(n, "look for an alias within its own anchor", "the arguments are nested too deeply")
		r.visited = maxValues + 1
		return out
	}
	if n.Kind == yaml.ScalarNode {
		return appendScalar(out, n)
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || n.Kind != yaml.MappingNode) {
			out = append(out, ',')
		}
		if isKey {
			out = append(appendScalar(out, &yaml.Node{Value: resolve(child).Value}), ':')
		} else {
			out = r.appendJSON(out, child, depth+1)
		}
	}
	return append(out, brackets[1])
}

func appendScalar(out []byte, n *yaml.Node) []byte {
	switch literal := strings.ToLower(n.Value); {
	case n.Tag == "!!null":
		return append(out, "null"...)
	case (n.Tag == "!!int" || n.Tag == "!!float" || n.Tag == "!!bool") && json.Valid([]byte(literal)):
		return append(out, literal...)
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n.Value) // encoding a string cannot fail
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}
