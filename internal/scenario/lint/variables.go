package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Use is a place where a command line takes the value of a variable that the
// line itself does not set.
type Use struct {
	Name   string
	Offset int
	// Quoted is true within single quotes or after a backslash, where the
	// line's own shell does not fill the value in.
	Quoted bool
	// Literal is true for a quoted use that is probably meant as text, such as
	// a pattern for grep.
	Literal bool
	// Escaped is true after a backslash, which shows that the text itself is meant.
	Escaped bool
	// Sought is true in an argument of grep or of a test for a file.
	Sought bool
	// ForShell is true for a quoted use in a line that starts another shell, and
	// ForLogin if it does so with ssh.
	ForShell, ForLogin bool
	// MayBeUnset is true where the line allows for a variable with no value, or reads variables from elsewhere.
	MayBeUnset bool
	// Tested is true where the line tests whether the value is empty.
	Tested bool
}

var (
	// Reference matches $NAME or the start of ${NAME}. The name is its group.
	Reference = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)
	escaped   = regexp.MustCompile(`\\` + Reference.String())
	// mention matches a name that is not a reference, as in NAME=1, for NAME and read NAME.
	mention = regexp.MustCompile(`(?:^|[^\w${#])([A-Za-z_]\w*)`)
	// allowsUnset matches shell that reads variables from elsewhere, or that may be testing an unset variable.
	allowsUnset = regexp.MustCompile(`(^|[\s;&'"])(\.|source|eval|set +-[a-z]*u[a-z]*|set +-o +nounset)[\s;]`)
	// WithDefault matches a reference that allows for a variable with no value.
	WithDefault = regexp.MustCompile(`^\\?\$\{\w+:?[-+=?]`)
	search      = regexp.MustCompile(`^([ef]?grep|(test|\[) +(! +)?-[defLrswx]) `)

	shells    = []string{"ssh", "sh", "bash", "dash", "ash", "zsh", "su"}
	filters   = []string{"grep", "egrep", "fgrep", "sed", "awk", "perl", "jq", "envsubst"}
	textTools = append([]string{"echo", "printf", "test", "["}, filters...)
	setters   = []string{
		"read", "getopts", "export", "local", "readonly", "declare", "typeset", "unset", "mapfile", "readarray", "let", "env",
	}
	readsOthers  = []string{".", "source", "eval"}
	expandsLater = []string{"eval", "trap", "alias"}
)

// Uses lists the uses of variables in the order of the line's parts.
func (c *Command) Uses() (uses []Use) {
	calls := nodes[*syntax.CallExpr](c.file)
	sourced := slices.ContainsFunc(calls, func(call *syntax.CallExpr) bool {
		return slices.Contains(readsOthers, program(call)) || program(call) == "set" && allowsUnset.MatchString(c.text(call)+";")
	})
	tested, sought := map[*syntax.ParamExp]bool{}, map[*syntax.ParamExp]bool{}
	for _, call := range calls {
		searches := search.MatchString(c.text(call))
		for i := 1; i < len(call.Args); i++ {
			flag := call.Args[i-1].Lit()
			for _, param := range nodes[*syntax.ParamExp](call.Args[i]) {
				// Without quotes, test -n is true of an empty value too.
				tested[param] = isTest(call) && (flag == "-z" || flag == "-n" && c.text(call.Args[i])[0] == '"')
				sought[param] = searches
			}
		}
	}
	set := c.assigned()
	for _, param := range nodes[*syntax.ParamExp](c.file) {
		if param.Param == nil || !syntax.ValidName(param.Param.Value) || param.Param.Value == "_" {
			continue
		}
		if name := param.Param.Value; !set[name] && !hasDefault(param) {
			uses = append(uses, Use{Name: name, Offset: offset(param), MayBeUnset: sourced, Tested: tested[param], Sought: sought[param]})
		}
	}
	runs := func(programs ...string) bool {
		return slices.ContainsFunc(calls, func(call *syntax.CallExpr) bool {
			return slices.ContainsFunc(call.Args, func(arg *syntax.Word) bool { return slices.Contains(programs, path.Base(arg.Lit())) })
		})
	}
	runsShell, logsIn := runs(shells...), runs("ssh")
	for _, call := range calls {
		if slices.Contains(expandsLater, program(call)) {
			continue
		}
		text := c.text(call)
		searches, readsElsewhere := search.MatchString(text) && !strings.Contains(text, " -F "), allowsUnset.MatchString(text)
		for _, use := range c.quotedUses(call) {
			use.Sought, use.MayBeUnset = searches, readsElsewhere || WithDefault.MatchString(c.line[use.Offset:])
			use.Escaped = strings.Contains(c.line[use.Offset-min(1, use.Offset):use.Offset+1], `\`)
			use.Literal = !runsShell && slices.Contains(textTools, program(call))
			use.ForShell, use.ForLogin = runsShell && !slices.Contains(filters, program(call)), logsIn && program(call) == "ssh"
			if !set[use.Name] {
				uses = append(uses, use)
			}
		}
	}
	return uses
}

func program(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

func hasDefault(param *syntax.ParamExp) bool {
	return param.Exp != nil && slices.Contains([]string{"-", "+", "=", "?"}, strings.TrimPrefix(param.Exp.Op.String(), ":"))
}

// quotedUses lists the references in a call's arguments that its shell leaves
// as they are, except references to a variable that the call's arguments may set.
func (c *Command) quotedUses(call *syntax.CallExpr) (uses []Use) {
	var own map[string]bool
	for _, arg := range call.Args {
		add := func(pattern *regexp.Regexp, part syntax.Node) {
			text := c.text(part)
			for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
				if own == nil {
					own = Mentions(c.text(call))
				}
				if name := text[at[2]:at[3]]; !own[name] {
					uses = append(uses, Use{Name: name, Offset: offset(part) + at[0], Quoted: true})
				}
			}
		}
		for _, part := range arg.Parts {
			switch part := part.(type) {
			case *syntax.SglQuoted:
				add(Reference, part)
			case *syntax.Lit:
				add(escaped, part)
			case *syntax.DblQuoted:
				for _, inner := range part.Parts {
					if lit, ok := inner.(*syntax.Lit); ok {
						add(escaped, lit)
					}
				}
			}
		}
	}
	return uses
}

// Mentions returns the names that a shell script has without a $ before them.
// The variables that it sets are among those.
func Mentions(script string) map[string]bool {
	names := map[string]bool{}
	for _, found := range mention.FindAllStringSubmatch(script, -1) {
		names[found[1]] = true
	}
	return names
}

// assigned returns the variables to which the line may give a value.
func (c *Command) assigned() map[string]bool {
	set := map[string]bool{}
	addMentions := func(node syntax.Node) {
		for name := range Mentions(c.text(node)) {
			set[name] = true
		}
	}
	syntax.Walk(c.file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil {
				set[n.Name.Value] = true
			}
		case *syntax.WordIter:
			set[n.Name.Value] = true
		case *syntax.ParamExp:
			if n.Param != nil && n.Exp != nil && strings.HasSuffix(n.Exp.Op.String(), "=") {
				set[n.Param.Value] = true
			}
		case *syntax.BinaryArithm:
			addMentions(n.X)
		case *syntax.UnaryArithm:
			addMentions(n.X)
		case *syntax.Redirect:
			if n.N != nil {
				set[strings.Trim(n.N.Value, "{}")] = true
			}
		case *syntax.CallExpr:
			if slices.Contains(setters, program(n)) || program(n) == "printf" && len(n.Args) > 1 && n.Args[1].Lit() == "-v" {
				addMentions(n)
			}
		}
		return true
	})
	return set
}

var (
	standardNames = strings.Fields(`HOME PATH USER LOGNAME SHELL PWD OLDPWD IFS PPID PS1 PS2 PS4 OPTARG OPTIND LINENO RANDOM SECONDS REPLY
		TERM LANG TZ HOSTNAME UID EUID TMPDIR MAIL COLUMNS LINES SHLVL PIPESTATUS OSTYPE EDITOR PAGER DISPLAY http_proxy https_proxy no_proxy`)
	standardPrefixes = []string{"LC_", "SSH_", "BASH", "XDG_", "TWOMACHINE_", "EPOCH"}
)

// IsStandard reports whether shells, logins or convention give the variable its meaning.
func IsStandard(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.Contains(standardNames, name) || slices.ContainsFunc(standardPrefixes, hasPrefix)
}
