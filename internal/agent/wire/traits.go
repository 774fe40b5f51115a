package wire

// Traits are those that the agent has a part in.
type Traits struct {
	// Symlinks are made for the home and the workspace, and their targets too.
	Symlinks []Link
	// Backdoor, if set, is a second mount of a home that is read-only. Files for
	// the home are written there, until Settle.
	Backdoor string
	// SharedHome says that other machines read the same start-up files.
	SharedHome bool
	// Shell is a program to make the login shell.
	Shell                                                string
	MissingHome, FullHome, LoginNoise, Banner, ShortPath bool
	StrictUmask, OtherLocale, OtherTimezone              bool
}

// What the traits come to, for the host to check.
const (
	Noise    = "hello"
	Banner   = "Authorised use only. Activity on this machine may be logged.\n"
	Filler   = ".twomachine-filler"
	Locale   = "de_DE.UTF-8"
	Timezone = "Australia/Adelaide"
)

// Settle applies the traits that wait until the machine's first files are there.
const Settle Method[None, None] = "settle"
