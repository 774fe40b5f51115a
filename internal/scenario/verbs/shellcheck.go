package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twomachine/twomachine/internal/scenario/lint"
	"github.com/twomachine/twomachine/topology"
)

// A source is a command or a job, as the checks of its output know it before
// the scenario runs.
type source struct {
	line     int
	terminal bool
	// redirected holds the names of the streams that its line sends elsewhere.
	redirected []string
	// unknown holds its uses of variables that nothing is known to set. They
	// matter only if a step relies on it to fail, or not to print something.
	unknown topology.Problems
	// examined is set if a later step requires a status or an error message of
	// it, which shows that its author knows how it fails.
	examined bool
}

// relyOnAbsence is called for a step that passes if the source does nothing.
func (p *parser) relyOnAbsence(s *source) {
	for _, doubt := range s.unknown {
		p.warn(doubt.Pos, doubt.Fix, "%s", doubt.Message)
	}
	s.unknown = nil
}

// checkShell reports what is wrong or doubtful in the rest of the line.
func (a *args) checkShell(machine string) (_ *source, posix bool) {
	line, start := a.rest(), a.pos()
	command := lint.ParseCommand(line)
	s := &source{line: a.number}
	if f := command.Refusal; f != nil {
		a.report(after(start, line, f.Offset), f.Fix, "%s", f.Message)
	}
	if command.IsEmpty() && line != "" {
		a.warn(start, "put the # at the start of the line, or remove it", "the command is only a comment, so it always passes")
	}
	a.warnOf(start, line, command.ConstantTests())
	for i, name := range []string{"stdout", "stderr"} {
		if command.Redirects(i + 1) {
			s.redirected = append(s.redirected, name)
		}
	}
	for _, f := range append(command.Lookalikes(), command.MisspeltHosts(a.scope.hostNames)...) {
		s.unknown = append(s.unknown, topology.Problem{Pos: after(start, line, f.Offset), Message: f.Message, Fix: f.Fix})
	}
	if t := a.scope.topology; t != nil && t.Machine(machine) != nil {
		seen := map[lint.Use]bool{}
		for _, use := range command.Uses() {
			kind := lint.Use{Name: use.Name, Quoted: use.Quoted}
			if !seen[kind] && len(seen) < maxProblems {
				seen[kind] = true
				a.checkUse(s, t.Machine(machine), use, after(start, line, use.Offset))
			}
		}
	}
	return s, command.POSIX
}

// after returns the position of a byte of text that begins at start.
func after(start topology.Pos, text string, offset int) topology.Pos {
	start.Column += utf8.RuneCountInString(text[:offset])
	return start
}

func (p *parser) warnOf(start topology.Pos, text string, findings []lint.Finding) {
	for _, f := range findings {
		p.warn(after(start, text, f.Offset), f.Fix, "%s", f.Message)
	}
}

// checkUse warns of a variable that a command line would find empty.
func (a *args) checkUse(s *source, m *topology.Machine, use lint.Use, at topology.Pos) {
	name := use.Name
	byLab, known := a.scope.variables[name]
	hold := func(fix, format string, values ...any) {
		s.unknown = append(s.unknown, topology.Problem{Pos: at, Message: fmt.Sprintf(format, values...), Fix: fix})
	}
	const quotedFix = `use double quotes around it, as in: ssh engine "ls $%s"`
	// An image may set any variable, but seldom one with a small letter in its name.
	mayBeTheImages := !m.Image.IsBase() && name == strings.ToUpper(name)
	switch {
	case use.Literal || known && !use.Quoted || lint.IsStandard(name) || a.scope.environment[name]:
	case byLab:
		a.warn(at, fmt.Sprintf(quotedFix, name), "$%s is quoted so that the shell leaves it as it is, and no other shell knows it", name)
	case known && !a.scope.exported[name] && use.ForShell:
		a.warn(at, fmt.Sprintf(quotedFix, name), "$%s is quoted so that the shell leaves it as it is, and no other shell knows it", name)
	case known && use.ForLogin:
		hold(fmt.Sprintf(quotedFix, name), "$%s is left for the other machine to fill in, and env does not pass through SSH", name)
	case known:
	case a.scope.meantVariable(name) != "" && (!mayBeTheImages || !a.scope.variables[a.scope.meantVariable(name)]):
		if meant := a.scope.meantVariable(name); !use.Quoted || use.ForShell || a.scope.variables[meant] {
			a.warn(at, "did you mean $"+meant+"? If not, write ${"+name+":-}", "nothing sets $%s, so it is empty", name)
		}
	case !use.Quoted && !use.MayBeUnset && !mayBeTheImages:
		hold("each command has a new shell, so set it first with capture or env; if it may be empty, write ${"+name+":-}",
			"nothing sets $%s before this step, so it is empty", name)
	}
}

// providerVariables are those that an engine gets for its model.
var providerVariables = []string{
	"OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_BASE_URL", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL",
}

// meantVariable returns the variable of which name is probably a misspelling, or "".
func (s *scope) meantVariable(name string) string {
	const recent = 100 // which keeps the cost of a long scenario in step with its length
	candidates := slices.Concat(s.defined[max(0, len(s.defined)-recent):], s.given)
	if i := slices.IndexFunc(candidates, func(known string) bool { return lint.IsTypo(name, known) }); i >= 0 {
		return candidates[i]
	}
	// Otherwise it may have the form of a lab's variable, with one half right.
	for _, m := range s.topology.Machines {
		for _, suffix := range machineVariables {
			rest, mine := strings.CutPrefix(name, m.VarPrefix()+"_")
			if mine && len(rest) >= 2 && strings.HasPrefix(rest, suffix[1:3]) {
				return m.VarPrefix() + suffix
			}
		}
	}
	return ""
}

// checkWord warns of an argument that is not read as a shell would read it. Most
// such slips fail a step anyway, but they make a check for absence pass.
func (a *args) checkWord(w word, isPath bool) {
	a.warnOf(w.pos, w.typed, lint.Lookalikes(w.typed))
	if isPath {
		a.warnOf(w.pos, w.typed, lint.Wildcards(w.typed, true))
	}
	for _, use := range lint.QuotedReferences(w.typed) {
		if _, known := a.scope.variables[use.Name]; known {
			a.warn(after(w.pos, w.typed, use.Offset), `use double quotes, or write "\$`+use.Name+`" if the text itself is meant`,
				"$%s is not filled in within single quotes", use.Name)
		}
	}
}
