package trait

// An Access is what the lab's own logins to an engine need, given that engine's traits.
type Access struct {
	// Password is the user's, if there is one. NeedsPassword is true if a login asks for it.
	Password      string
	NeedsPassword bool
	// Askpass holds the variables that make ssh get the password from a program.
	Askpass []string
	// IgnoreHostKey is true if clients do not know the right host key.
	IgnoreHostKey bool
	NoShell       bool
}

// Login returns the variables and the arguments with which ssh logs in to the engine, with no prompt.
func (a Access) Login(engine string) (env, args []string) {
	options := []string{"BatchMode=yes"}
	if a.NeedsPassword {
		env, options = a.Askpass, []string{"BatchMode=no", "NumberOfPasswordPrompts=1"}
	}
	if a.IgnoreHostKey {
		options = append(options, "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null")
	}
	args = []string{"ssh"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return env, append(args, engine)
}
