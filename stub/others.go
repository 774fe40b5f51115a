package stub

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
)

// othersBudget bounds the bytes that are kept for [Model.OtherText].
const othersBudget = 64 << 20

// OtherText is the text that has reached a Model and is in no [Request].
type OtherText struct {
	// Side holds the decoded text of each side request.
	Side []string
	// Refused holds the text of the requests that were refused, for their key,
	// their path or their body.
	Refused []string
	// Members holds each distinct string in the JSON of the accepted requests, such as tool descriptions and
	// parameter names. Structural values, such as types, roles and IDs, are left out.
	Members []string
	// Incomplete is true if some text was dropped. The Model keeps the first 64 MiB.
	Incomplete bool
}

// others keeps raw request bodies, so that they are decoded only if a test asks for their text.
type others struct {
	mu                      sync.Mutex
	side, refused, accepted [][]byte
	size                    int
	incomplete              bool
}

func (o *others) keep(list *[][]byte, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case len(data) == 0:
	case o.size+cap(data) > othersBudget:
		o.incomplete = true
	default:
		*list, o.size = append(*list, data), o.size+cap(data)
	}
}

// OtherText returns what [Model.Requests] leaves out. A test that some text
// never reached the model should look here too.
func (m *Model) OtherText() OtherText {
	o := &m.others
	o.mu.Lock()
	side, refused, accepted, incomplete := o.side, o.refused, o.accepted, o.incomplete
	o.mu.Unlock()
	other := OtherText{Refused: stringsOf(refused), Members: stringsOf(accepted), Incomplete: incomplete}
	for _, text := range side {
		other.Side = append(other.Side, string(text))
	}
	return other
}

// structural lists the JSON members whose values are API keywords, or the names of tools and their arguments.
var structural = []string{"type", "role", "model", "id", "call_id", "tool_call_id", "tool_use_id", "name", "required", "status", "$schema"}

// stringsOf lists the distinct strings in JSON bodies. A body that is not JSON is one string.
func stringsOf(bodies [][]byte) []string {
	found := map[string]bool{}
	var visit func(value any)
	visit = func(value any) {
		switch v := value.(type) {
		case string:
			found[v] = true
		case []any:
			for _, item := range v {
				visit(item)
			}
		case map[string]any:
			for name, member := range v {
				if !slices.Contains(structural, name) || name == "name" && v["role"] == "user" {
					visit(member)
				}
				// The client chooses the keys of these objects.
				if keyed, ok := member.(map[string]any); ok && (name == "properties" || name == "metadata") {
					for key := range keyed {
						found[key] = true
					}
				}
			}
		}
	}
	for _, body := range bodies {
		var value any
		if json.Unmarshal(body, &value) != nil {
			value = string(body)
		}
		visit(value)
	}
	return slices.Sorted(maps.Keys(found))
}
