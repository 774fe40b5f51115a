package verbs

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtins are the commands that exec cannot run, or would run differently.
var builtins = strings.Fields(`. : [ alias bg break cd command continue declare echo eval exec exit export false fg getopts hash jobs kill
	local printf pwd read readonly return set shift source test time times trap true type typeset ulimit umask unalias unset wait`)

// execLast makes the last program of a job replace its shell, as bash does and dash does not. Otherwise a signal
// that the program handles would kill the shell, and the job would end early with the shell's status.
func execLast(line string) string {
	if len(line) > 64<<10 {
		return line
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) == 0 || needsItsShell(file) {
		return line
	}
	last := file.Stmts[len(file.Stmts)-1]
	if list, ok := last.Cmd.(*syntax.BinaryCmd); ok && !last.Background && (list.Op == syntax.AndStmt || list.Op == syntax.OrStmt) {
		last = list.Y
	}
	call, ok := last.Cmd.(*syntax.CallExpr)
	if !ok || last.Background || last.Negated || len(call.Args) == 0 {
		return line
	}
	program := call.Args[0]
	text := line[program.Pos().Offset():program.End().Offset()]
	if slices.Contains(builtins, text) || program.Lit() == "" && !strings.Contains(text, "/") {
		return line
	}
	return line[:program.Pos().Offset()] + "exec " + line[program.Pos().Offset():]
}

// needsItsShell reports whether a line may set a trap, define a function or
// leave a child to its shell.
func needsItsShell(file *syntax.File) (needs bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.FuncDecl:
			needs = true
		case *syntax.Stmt:
			needs = needs || n.Background
		case *syntax.CallExpr:
			needs = needs || len(n.Args) > 0 && slices.Contains([]string{"trap", ".", "source", "eval", "alias"}, n.Args[0].Lit())
		}
		return !needs
	})
	return needs
}
