package machines

import (
	"context"
	"fmt"
)

// A Credential is a variable that one machine alone is given. Its value is
// random, unless the lab is for a real provider and this process has one.
type Credential struct{ Name, Value string }

// Credentials lists the machine's credentials, so that they can be masked or
// looked for elsewhere.
func (m *Machine) Credentials() []Credential {
	var credentials []Credential
	for _, c := range m.machine.Spec.Credentials {
		credentials = append(credentials, Credential(c))
	}
	return credentials
}

// A Leak is a credential or a secret that showed where it must not. It does not
// hold the value.
type Leak struct {
	// Name is that of the variable. Owner is the machine whose credential it is,
	// and is empty for a secret.
	Name, Owner string
	Machine     string
	// Where is a command's stream, a file or the machine's log, in words.
	Where string
	// Form is how it was written, such as "in base64".
	Form string
}

func (l Leak) String() string {
	what := "the secret " + l.Name
	if l.Owner != "" {
		what = fmt.Sprintf("the credential %s of %s", l.Name, l.Owner)
	}
	return fmt.Sprintf("%s shows %s on %s, in %s", what, l.Form, l.Machine, l.Where)
}

// Secret makes it a [Leak] for value to show in any later output: that of
// commands, those that are running too, and the machines' logs.
func (l *Lab) Secret(ctx context.Context, name, value string) error {
	return l.lab.AddSecret(ctx, name, value)
}

// Leaks lists those in the output of commands so far, and those that
// [Lab.FindLeaks] has found. It has the first hundred.
func (l *Lab) Leaks() []Leak {
	var all []Leak
	for _, found := range l.lab.Shared.Leaks.Found() {
		all = append(all, Leak(found))
	}
	return all
}

// FindLeaks is [Lab.Leaks] after a search of the logs, and of the files that
// have been written on each machine for other machines' credentials. A frozen
// machine is thawed first.
func (l *Lab) FindLeaks(ctx context.Context) ([]Leak, error) {
	err := l.lab.FindLeaks(ctx)
	return l.Leaks(), err
}
