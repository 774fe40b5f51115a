package compose

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/twomachine/twomachine/internal/input/hint"
)

// checkValues rejects each value of a document that the schema forbids. A value may be empty or missing
// where supplied(path) is true, which means that another file sets it.
func checkValues(r *report, document *node, supplied func(path []string) bool) {
	failure, failed := errors.AsType[*jsonschema.ValidationError](composeSchema().Validate(document.raw()))
	if !failed {
		return
	}
	// Find every node first, since rejecting a node renumbers the rest of its list.
	faults := rootCauses(failure)
	nodes := make([]*node, len(faults))
	lists := map[*node][]*node{}
	for i, fault := range faults {
		nodes[i] = document.locate(fault.InstanceLocation, lists)
	}
	for i, fault := range faults {
		n, path := nodes[i], fault.InstanceLocation
		if !n.rejected && (!n.isNull() || !supplied(path)) {
			rejectValue(r, n, fault, supplied)
		}
	}
}

func rejectValue(r *report, n *node, fault *jsonschema.ValidationError, supplied func(path []string) bool) {
	path := fault.InstanceLocation
	name := strings.Join(path, ".")
	switch k := fault.ErrorKind.(type) {
	case *kind.Type:
		if k.Got == "number" && slices.Contains(durationKeys, n.key) && slices.Contains(k.Want, "string") {
			r.reject(n, "add a unit, as in "+n.text()+"s", "%s must be a duration, and %s has no unit", name, n.text())
			return
		}
		r.reject(n, typeFix(n, k.Want), "%s must be %s, and is %s", name, typeNames(k.Want), n.describe())
	case *kind.Required:
		for _, key := range k.Missing {
			if n.child(key) != nil { // written, and already rejected
				n.rejected = true
			} else if !supplied(append(slices.Clip(path), key)) {
				r.reject(n, "add "+key+":", "%s lacks the key %s", name, key)
			}
		}
	case *kind.Enum:
		var known []string
		for _, value := range k.Want {
			known = append(known, fmt.Sprint(value))
		}
		r.reject(n, hint.Choose(n.text(), known), "%s cannot be %q", name, n.text())
	case *kind.Pattern:
		r.reject(n, "write a value that matches "+k.Want, "%s cannot be %q", name, n.text())
	case *kind.Minimum:
		r.reject(n, "use "+k.Want.RatString()+" or more", "%s cannot be %s", name, n.text())
	case *kind.Maximum:
		r.reject(n, "use "+k.Want.RatString()+" or less", "%s cannot be %s", name, n.text())
	default:
		r.reject(n, generalFix, "%s: %s", name, k.LocalizedString(message.NewPrinter(language.English)))
	}
}

// rootCauses flattens a tree of errors into the mistakes behind it.
func rootCauses(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch err.ErrorKind.(type) {
	case *kind.FalseSchema, *kind.AdditionalProperties:
		return nil // checkKeys reports these
	case *kind.UniqueItems:
		return nil // Compose drops repeated items before it validates
	case *kind.OneOf, *kind.AnyOf:
		return closestForm(err)
	}
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	var causes []*jsonschema.ValidationError
	for _, cause := range err.Causes {
		causes = append(causes, rootCauses(cause)...)
	}
	return causes
}

// closestForm is like rootCauses, for a value that may take several forms. It assumes that the user meant the form
// whose type matches.
func closestForm(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	var types []string
	for _, form := range err.Causes {
		causes := rootCauses(form)
		if len(causes) != 1 || len(causes[0].InstanceLocation) != len(err.InstanceLocation) {
			return causes
		}
		mismatch, ok := causes[0].ErrorKind.(*kind.Type)
		if !ok {
			return causes
		}
		types = append(types, mismatch.Want...)
	}
	if len(types) == 0 {
		return nil
	}
	return []*jsonschema.ValidationError{{InstanceLocation: err.InstanceLocation, ErrorKind: &kind.Type{Want: types}}}
}

// locate follows a path into the result of n.raw. lists caches the live items of each list between calls.
func (n *node) locate(path []string, lists map[*node][]*node) *node {
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && n.shape == list {
			if lists[n] == nil {
				lists[n] = n.live()
			}
			n = lists[n][i]
		} else {
			n = n.child(step)
		}
	}
	return n
}

func typeNames(types []string) string {
	var names []string
	for _, t := range []struct{ json, name string }{
		{"string", "a string"}, {"integer", "a whole number"}, {"number", "a number"},
		{"boolean", "a boolean"}, {"array", "a list"}, {"object", "a mapping"},
	} {
		if slices.Contains(types, t.json) {
			names = append(names, t.name)
		}
	}
	return strings.Join(names, " or ")
}

func typeFix(n *node, want []string) string {
	wants := func(jsonType string) bool { return slices.Contains(want, jsonType) }
	switch {
	case n.isNull() && wants("object"):
		return "indent its keys under it, or write {} for none"
	case n.isNull():
		return "give it a value, or remove it"
	case wants("string") && n.shape == scalar:
		return "put the value in quotes"
	case wants("string") && n.shape == mapping && n.key == "":
		return "quote the item, or remove the space after its colon"
	case wants("array"):
		return "put each item on a line of its own, after a dash and a space"
	case wants("object"):
		return "write key: value lines under it, with no dashes"
	}
	return "write " + typeNames(want)
}
