package scenarios

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/internal/text/spool"
)

// A textCheck is TEXT with its options.
type textCheck struct {
	text      word
	re, exact bool
	count     value[int] // nil for any number but none
	// absent is true if the step passes when TEXT is not found.
	absent bool
	// captures is true for the pattern of capture, which may well match any text.
	captures bool
}

// textOptions takes the options of TEXT, and any others of the verb's that have
// a value. Call it before taking any word.
func (a *args) textOptions(others ...string) map[string]word {
	return a.options([]string{"-re", "-exact"}, append(others, "-count")...)
}

func (a *args) textCheck(options map[string]word) textCheck {
	var t textCheck
	_, t.re = options["-re"]
	_, t.exact = options["-exact"]
	if n, given := options["-count"]; given {
		if t.count = a.integer(n, 0, unbounded); t.exact {
			a.report(n.pos, "use one of the two", "-count and -exact cannot go together")
		}
	}
	count, _ := options["-count"].literal()
	t.absent = (a.step.turn == "!") != (count == "0")
	var ok bool
	if t.text, ok = a.take("TEXT"); ok {
		a.checkPattern(t)
	}
	if ok && t.absent {
		a.checkWord(t.text, false)
	}
	return t
}

func (a *args) checkPattern(t textCheck) {
	m, err := t.compile(func(string) string { return "x" })
	switch {
	case errors.Is(err, errEmptyText):
		a.report(t.text.pos, "to check that there is no text, write -exact ''", "%v", err)
	case err != nil:
		a.report(t.text.pos, "mend it, in single quotes so that backslashes stay, or drop -re", "%v", err)
	case t.cannotFail(m):
		a.warn(t.text.pos, "require some text, as with + in place of *; for no text at all, write -exact ''",
			"this pattern matches in any output, so the check cannot fail")
	case t.absent && t.re && lint.MatchesNothing(m.source):
		a.warn(t.text.pos, `write \$ or \^ for the character itself`, "this pattern has text after a $ or before a ^, so it can never match")
	}
}

// cannotFail reports whether the step looks for a pattern that any output has.
func (t textCheck) cannotFail(m matcher) bool {
	return t.re && !t.absent && !t.captures && t.count == nil && lint.MatchesAnyOutput(m.source, t.exact)
}

// wantsNothing reports whether empty output would satisfy the check.
func (t textCheck) wantsNothing() bool {
	text, literal := t.text.literal()
	return t.absent != (t.exact && literal && text == "")
}

var errEmptyText = errors.New("the text to look for is empty, and would be found anywhere")

// A matcher is a textCheck with its variables filled in.
type matcher struct {
	pattern spool.Pattern
	source  string
	// shown is the source masked, which must come before it is cut.
	shown string
	re    bool
	exact bool
	count int // negative for any number but none
	// onNearMiss, if set, is told when text that must be absent is so only by a technicality.
	onNearMiss func(fix, format string, args ...any)
	// quoting marks a description that quotes the text that was searched.
	quoting func(string) string
}

func (t textCheck) compile(variable func(string) string) (m matcher, err error) {
	m = matcher{source: t.text.expand(variable), re: t.re, exact: t.exact, count: -1}
	switch {
	case m.source == "" && !t.exact:
		err = errEmptyText
	case t.re:
		m.source = t.text.expand(func(name string) string { return regexp.QuoteMeta(variable(name)) })
		m.pattern, err = spool.Regexp(m.source, t.exact)
	default:
		m.pattern = spool.Literal(m.source)
	}
	return m, err
}

func (t textCheck) matcher(p *play) (matcher, error) {
	m, err := t.compile(p.variable)
	m.shown, m.quoting = p.mask(m.source), p.quoting
	if t.absent {
		m.onNearMiss = p.doubtf
	}
	isEmpty := func(part part) bool { return part.isVariable && p.variables[part.text] == "" }
	if i := slices.IndexFunc(t.text.parts, isEmpty); err == nil && i >= 0 && t.cannotFail(m) {
		err = fmt.Errorf("$%s is empty, so the pattern would match in any output", t.text.parts[i].text)
	}
	if err == nil && t.count != nil {
		m.count, err = t.count(p)
	}
	return m, err
}

// predicate words what is wanted, to follow "to".
func (m matcher) predicate() string {
	s := "contain " + quote(m.shown)
	switch {
	case m.re && m.exact:
		s = "match, as a whole, /" + m.shown + "/"
	case m.re:
		s = "match /" + m.shown + "/"
	case m.exact:
		s = "be exactly " + quote(m.shown)
	}
	if m.count >= 0 {
		s += " " + times(m.count)
	}
	return s
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

// find calls visit for each match. Under -exact there is one at most.
func (m matcher) find(ctx context.Context, text spool.Text, visit func(spool.Match) bool) error {
	if !m.exact {
		return m.pattern.Each(ctx, text, visit)
	}
	whole := spool.Match{End: text.Len(), Group: text}
	if last, _ := text.From(max(0, text.Len()-1)).Load(); last == "\n" {
		text = text.Slice(0, text.Len()-1)
	}
	switch {
	case !m.re && text.Len() != int64(len(m.source)):
	case !m.re && m.source == "":
		visit(whole)
	default:
		return m.pattern.Each(ctx, text, func(spool.Match) bool { visit(whole); return false })
	}
	return nil
}

// check answers for one or more texts, whose matches add up.
func (m matcher) check(ctx context.Context, subject string, texts ...spool.Text) (answer, error) {
	var found int
	var size int64
	for _, text := range texts {
		size += text.Len()
		if m.count < 0 && found > 0 {
			break
		}
		if err := m.find(ctx, text, func(spool.Match) bool { found++; return m.count >= 0 }); err != nil {
			return answer{}, err
		}
	}
	if found == 0 && m.onNearMiss != nil {
		m.findNearMiss(ctx, texts)
	}
	a := answer{holds: found == m.count || m.count < 0 && found > 0, subject: subject, predicate: m.predicate()}
	switch {
	case m.count >= 0:
		a.saw = "it " + times(found)
	case found > 0:
		a.saw = "that it does"
	case size == 0:
		a.saw = "no text at all"
	case m.exact && size <= 200 && len(texts) == 1:
		text, _ := texts[0].Load() // it has just been read
		a.saw = m.quoting(quote(text))
	default:
		a.saw = "no match in " + spool.Size(size)
	}
	return a, nil
}

// findNearMiss looks for text that must be absent in two more ways, either of
// which its author may have had in mind: as a terminal would show the output,
// and as a regular expression.
func (m matcher) findNearMiss(ctx context.Context, texts []spool.Text) {
	const most = 1 << 20
	var asRegexp *regexp.Regexp
	if !m.re && !m.exact && lint.LooksLikeRegexp(m.source) {
		asRegexp, _ = regexp.Compile("(?m)" + m.source) // if it does not compile, it is not one
	}
	for _, text := range texts {
		raw, _ := text.Slice(0, min(text.Len(), most)).Load() // it has just been read
		if strings.ContainsAny(raw, "\r\x1b") {
			_ = m.find(ctx, spool.String(strings.ReplaceAll(ansi.Strip(raw), "\r\n", "\n")), func(spool.Match) bool {
				m.onNearMiss(`allow for them in the pattern, as with \r?$, or run the command as a terminal job`,
					"the text is there, and only carriage returns or colours keep it from matching")
				return false
			})
		}
		if asRegexp != nil && asRegexp.MatchString(raw) {
			m.onNearMiss("add -re; if the text itself is meant, add -re and put a backslash before each special character",
				"%s is taken as literal text, and as a regular expression it would match", quote(m.shown))
		}
	}
}
