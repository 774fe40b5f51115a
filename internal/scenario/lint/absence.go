package lint

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// operands splits a statement at each of the given operators.
func operands(s *syntax.Stmt, operators ...syntax.BinCmdOperator) []*syntax.Stmt {
	if list, ok := s.Cmd.(*syntax.BinaryCmd); ok && !s.Negated && slices.Contains(operators, list.Op) {
		return append(operands(list.X, operators...), operands(list.Y, operators...)...)
	}
	return []*syntax.Stmt{s}
}

var (
	// emptyTest matches a test that holds for a wrong path or for empty values.
	emptyTest = regexp.MustCompile(`^(test|\[) +(!|-z |-n +\$|.* != |"?\$\S+ +==? +"?\$)`)
	// nestedTest matches a negation at the start of a command for another shell.
	nestedTest = regexp.MustCompile(`\s["']?(! |(test|\[) +(!|-z) )`)
)

// ChecksAbsence reports whether the line's status comes from a negation, or from a test that empty values satisfy.
// Such a line passes by mistake in the same ways as a step with !.
func (c *Command) ChecksAbsence() bool {
	if len(c.file.Stmts) == 0 {
		return false
	}
	return slices.ContainsFunc(operands(c.file.Stmts[len(c.file.Stmts)-1], syntax.AndStmt), func(s *syntax.Stmt) bool {
		call, ok := s.Cmd.(*syntax.CallExpr)
		return s.Negated || ok && (emptyTest.MatchString(c.text(call)) ||
			slices.Contains(shells, program(call)) && nestedTest.MatchString(c.text(call)) && !conditional.MatchString(c.text(call)))
	})
}

var conditional = regexp.MustCompile(`\b(if|while|until) |\|\|`)

// SilencedPrograms lists the programs whose standard error the line redirects, and with it the shell's
// message that one was not found. It stops at whatever may change how a name is looked up.
func (c *Command) SilencedPrograms() (names []string) {
	redirectsErrors := func(r *syntax.Redirect) bool { return r.N != nil && r.N.Value == "2" }
	for _, top := range c.file.Stmts {
		for _, s := range operands(top, syntax.AndStmt, syntax.Pipe) {
			call, ok := s.Cmd.(*syntax.CallExpr)
			if !ok || strings.Contains(c.text(call), "PATH=") || program(call) == "cd" || slices.Contains(readsOthers, program(call)) {
				return names
			}
			if plainName.MatchString(program(call)) && slices.ContainsFunc(s.Redirs, redirectsErrors) {
				names = append(names, program(call))
			}
		}
	}
	return names
}

var plainName = regexp.MustCompile(`^[\w./][\w./+-]*$`)
