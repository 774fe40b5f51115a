package lint

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// MatchesAnyOutput reports whether a multi-line expression is found in every
// text that a program is likely to print, the empty one included. With whole,
// it must match all of the text.
func MatchesAnyOutput(expr string, whole bool) bool {
	unlikely := []string{"", "\x01☃\n", "q 7\n\x02\n"}
	expr = "(?m:" + expr + ")"
	if whole {
		expr = `\A` + expr + `\z`
	}
	re, err := regexp.Compile(expr)
	return err == nil && !slices.ContainsFunc(unlikely, func(text string) bool { return !re.MatchString(text) })
}

// MatchesNothing reports whether a multi-line expression has text directly after
// a $ or before a ^, as "costs $5" has.
func MatchesNothing(expr string) bool {
	re, err := syntax.Parse(expr, syntax.Perl&^syntax.OneLine)
	return err == nil && isImpossible(re)
}

func isImpossible(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		return isImpossible(re.Sub[0])
	case syntax.OpConcat:
		for i := 1; i < len(re.Sub); i++ {
			before, after := re.Sub[i-1], re.Sub[i]
			if before.Op == syntax.OpEndLine && after.Op == syntax.OpLiteral && after.Rune[0] != '\n' ||
				after.Op == syntax.OpBeginLine && before.Op == syntax.OpLiteral && before.Rune[len(before.Rune)-1] != '\n' {
				return true
			}
		}
		return slices.ContainsFunc(re.Sub, isImpossible)
	}
	return false
}

var regexpSyntax = regexp.MustCompile(`^\^\w|\w\$$|\.[*+]|[A-Za-z]\|[A-Za-z]|\\[dswn]|\[\w-\w\]`)

var (
	grepSyntax = regexp.MustCompile(`\w\\\|\w|\\<\w+\\>|[\w\]]\\\{\d`)
	fromGrep   = strings.NewReplacer(`\\`, `\\`, `\|`, `|`, `\<`, `\b`, `\>`, `\b`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\+`, `+`)
	globSyntax = regexp.MustCompile(`[A-Za-z]{2} ?\*($|[^*])`)
)

// OtherReading returns the regular expression that text may be meant as, and the name of the syntax that
// it would then be in. Both are empty if text has no marks of another syntax.
func OtherReading(text string, isRegexp bool) (expr, language string) {
	switch {
	case isRegexp && grepSyntax.MatchString(text):
		return fromGrep.Replace(text), "a pattern for grep"
	case isRegexp:
	case regexpSyntax.MatchString(text):
		return text, "a regular expression"
	case globSyntax.MatchString(text):
		return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, `.*`), "a wildcard pattern"
	}
	return "", ""
}
