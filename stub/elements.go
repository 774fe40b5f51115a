package stub

import (
	"slices"
	"strings"
)

// An element is the span of a text from an opening tag through its closing one.
type element struct {
	name string
	// end is 0 until a closing tag is found.
	start, end int
}

// outerElements lists, in order, the complete top-level elements that have one of the names. Prose may mention a tag
// without closing it, so line breaks help to pair the tags. The running time is linear in the length of the text.
func outerElements(text string, names []string) []element {
	var all []element
	open := map[string][]int{} // for each name, a stack of indices into all
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '<')
		if next < 0 {
			break
		}
		at += next
		tag := openingTag(text[at:])
		name, closing := strings.CutPrefix(tag, "/")
		stack := open[name]
		switch {
		case !slices.Contains(names, name):
		case !closing:
			open[name], all = append(stack, len(all)), append(all, element{name: name, start: at})
		case len(stack) > 0 && text[at+1+len(tag)] == '>':
			top, end := len(stack)-1, at+len(tag)+len("<>")
			ownLine := beginsLine(text, at)
			for ownLine && top > 0 && !opensBlock(text, all[stack[top]]) && !beginsLine(text, all[stack[top]].start) {
				top--
			}
			all[stack[top]].end = end
			// A closing tag in the middle of a block's line may only be a mention, so a later tag may replace it.
			if ownLine || endsLine(text, end) || !opensBlock(text, all[stack[top]]) {
				open[name] = stack[:top]
			}
		}
	}
	outer := all[:0]
	for _, e := range all {
		if e.end > 0 && (len(outer) == 0 || e.start >= outer[len(outer)-1].end) {
			outer = append(outer, e)
		}
	}
	return outer
}

// runsOf groups the elements that are separated only by white space.
func runsOf(text string, elements []element) [][]element {
	var runs [][]element
	first := 0
	for i, e := range elements {
		if next := i + 1; next == len(elements) || strings.TrimSpace(text[e.end:elements[next].start]) != "" ||
			// An element that shares its line with other text does not join a run on other lines.
			strings.Contains(text[e.end:elements[next].start], "\n") &&
				(!beginsLine(text, elements[first].start) || sharesLine(text, elements[next:])) {
			runs, first = append(runs, elements[first:next]), next
		}
	}
	return runs
}

// sharesLine reports whether other text follows the first element and its adjacent elements on the line where they end.
func sharesLine(text string, elements []element) bool {
	for i, e := range elements {
		if endsLine(text, e.end) {
			return false
		}
		if i+1 == len(elements) || strings.TrimSpace(text[e.end:elements[i+1].start]) != "" {
			break
		}
	}
	return true
}

func opensBlock(text string, e element) bool {
	return strings.HasPrefix(text[e.start+1+len(e.name):], ">\n")
}

func beginsLine(text string, at int) bool {
	before := strings.TrimRight(text[:at], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

func endsLine(text string, at int) bool {
	after := strings.TrimLeft(text[at:], " \t\r")
	return after == "" || after[0] == '\n'
}
