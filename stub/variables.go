package stub

import (
	"regexp"
	"strconv"
	"strings"
)

// variable matches ${name}, and $${name}, which escapes it.
var variable = regexp.MustCompile(`\$(\$?)\{(\w+)\}`)

// belongsToShell reports whether a name is in capitals. Such a name is left for the shell, and a script need not declare it.
func belongsToShell(name string) bool {
	return name == strings.ToUpper(name) && name != strings.ToLower(name)
}

// compileOptional returns nil for the empty expression.
func compileOptional(expr string) (*regexp.Regexp, error) {
	if expr == "" {
		return nil, nil
	}
	return regexp.Compile(expr)
}

// groupNames lists the groups of a rule's expressions, either of which may be
// nil. A group with no name is listed as "".
func groupNames(message, result *regexp.Regexp) []string {
	var names []string
	for _, re := range []*regexp.Regexp{message, result} {
		if re != nil {
			names = append(names, re.SubexpNames()[1:]...)
		}
	}
	return names
}

// variableNames lists all that a rule's replies may refer to.
func variableNames(message, result *regexp.Regexp) []string {
	names := []string{"message", "result"}
	for i, name := range groupNames(message, result) {
		names = append(names, strconv.Itoa(i+1))
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// bindings are the values of a rule's variables for one request.
type bindings struct {
	turn turn
	// names and groups are parallel slices, in the order of groupNames.
	names, groups []string
}

func (b bindings) lookup(name string) (value string, known bool) {
	switch name {
	case "message":
		return b.turn.text, true
	case "result":
		return b.turn.result(), true
	}
	// Alternatives may share a name, and only the one that matched has a value.
	for i, group := range b.groups {
		if b.names[i] == name || strconv.Itoa(i+1) == name {
			known = true
			if group != "" {
				return group, true
			}
		}
	}
	return "", known
}

func (b bindings) expand(text string) string {
	return b.expandWith(text, func(value string) string { return value })
}

// expandJSON is for a document whose variables stand inside strings.
func (b bindings) expandJSON(text string) string {
	return b.expandWith(text, func(value string) string {
		quoted := encode(value)
		return string(quoted[1 : len(quoted)-1])
	})
}

func (b bindings) expandWith(text string, escape func(string) string) string {
	return variable.ReplaceAllStringFunc(text, func(written string) string {
		if strings.HasPrefix(written, "$$") {
			return written[1:]
		}
		if value, known := b.lookup(strings.Trim(written, "${}")); known {
			return escape(value)
		}
		return written
	})
}
