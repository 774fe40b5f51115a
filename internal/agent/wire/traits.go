package wire

// Traits are the effects of a machine's traits that the agent carries out. A zero field does nothing.
type Traits struct {
	// Symlinks are made for the home and the workspace, and their targets too.
	Symlinks []Link
	// WritableHome is a second mount of a home that is read-only. Files for the
	// home are written there, until FinishTraits.
	WritableHome string
	// Filler names a file in the home that takes up all the room there.
	Filler      string
	MissingHome bool
	// SharedHome says that other machines read the same start-up files.
	SharedHome bool
	// PasswordHash goes into /etc/shadow, and Sudo is the user's rule in sudoers.
	PasswordHash, Sudo string
	// Shell is a program to make the login shell.
	Shell string
	// HidePrograms moves the machine's programs to a folder that only a login shell searches.
	HidePrograms bool
	// Noise is printed before the output of each SSH command, and Banner is shown before each login.
	Noise, Banner    string
	Umask            int
	Locale, Timezone string
}

// FinishTraits applies the traits that must wait until the machine's first files are there.
const FinishTraits Method[None, None] = "finish-traits"
