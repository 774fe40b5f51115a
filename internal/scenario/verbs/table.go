package scenarios

import (
	"slices"
	"strings"

	"github.com/twomachine/twomachine/machines"
)

// A verb is defined here once. Its usage errors and the reference come from this.
type verb struct {
	name, usage, about string
	kind               kind
	// raw verbs read the line themselves, rather than words.
	raw bool
	// parse checks the arguments. Its result is not used if it reports anything.
	parse func(*args) action
}

// A kind says which prefixes a verb takes.
type kind int

const (
	// answers marks a verb that holds or does not, for !, ? and require.
	answers kind = 1 << iota
	// changes marks one that may come out differently next time, for eventually.
	changes
	// acts marks one that answers and also does something, so that ? leaves it a purpose.
	acts

	does     kind = 0
	observes      = answers | changes
	runs          = observes | acts
)

// promptName is what messages call a step that begins with a prompt.
const promptName = "a command"

var promptVerb = verb{promptName, "M$ LINE", "Run LINE, verbatim, in a new sh -c in M's workspace, with empty input; with M# LINE, as root. It must exit 0.", runs, true, parsePrompt}

// A family is verbs that the reference lists together.
type family struct {
	title string
	verbs []verb
}

var families = []family{
	{"Commands", []verb{
		promptVerb,
		{"exec", "M PROGRAM ARG...", "Run a program with no shell.", runs, false, parseExec},
		{"stdout", "TEXT", "Check what the last command or wait printed.", answers, false, parseStream("stdout")},
		{"stderr", "TEXT", "The same for its standard error.", answers, false, parseStream("stderr")},
		{"status", "N", "Check its exit status. Death by signal n is 128+n.", answers, false, parseStatus},
		{"capture", "NAME [JOB] [-re RE]", "Keep the last stdout or a job's output, less final newlines, or RE's first group in it, as $NAME.", answers | acts, false, parseCapture},
		{"env", "NAME=VALUE...", "Export variables to later commands. They do not pass through SSH.", does, false, parseEnv},
		{"secret", "NAME", "Fail if the value of that variable, or credential, shows in any later output.", does, false, parseSecret},
		{"timeout", "DURATION", "Set the limit for each later step; 30s at first.", does, false, parseTimeout},
		{"skip", "REASON", "End as skipped, which does not change the exit code. As the first step, it starts no lab.", does, true, parseSkip},
	}},
	{"Files", []verb{
		{"exists", "M:PATH", "Check that something is at the path, if only a broken link.", observes, false, parseExists},
		{"only", "M:PATH", "Check that it exists there and on no other machine.", observes, false, parseOnly},
		{"contains", "M:PATH TEXT", "Check a file's text.", observes, false, parseContains},
		{"same", "M:PATH M:PATH", "Compare two files or trees, and show the difference.", observes, false, parseSame},
		{"copy", "M:PATH M:PATH", "Copy a file or tree as cp -r does, with modes, times and links, and not over the lab's network.", does, false, parseCopy},
		{"allow", "M:PATH", "Under Watch: paths, let M look up that path of another machine, and all below it.", does, false, parseAllow},
		{"artifact", "M:PATH", "Keep a file or tree on the host, even if an earlier step fails.", does, false, parseArtifact},
	}},
	{"Jobs", []verb{
		{"start", "JOB M$ LINE", "Run a line in the background, with its input open.", does, true, parseStart},
		{"terminal", "JOB M$ LINE", "The same on an 80x24 terminal with an emulated screen.", does, true, parseTerminal},
		{"expect", "JOB TEXT", "Wait until the job prints TEXT, past the last match, or until its screen shows it.", runs, false, parseExpect},
		{"type", "JOB TEXT", "Send text to the job's input, with no newline.", does, false, parseType},
		{"press", "JOB KEY...", "Send keys such as enter, tab, up or ctrl-d.", does, false, parsePress},
		{"resize", "JOB COLUMNSxROWS", "Change the size of the job's terminal.", does, false, parseResize},
		{"signal", "JOB NAME", "Signal the job's process group.", does, false, parseSignal},
		{"wait", "JOB", "Wait for the job to exit 0. It then counts as the last command.", answers | acts, false, parseWait},
	}},
	{"Faults", []verb{
		{"link", "A B FAULT [after SIZE]", "Break or mend the link between two machines, now or when SIZE has passed.", does, false, parseLink},
		{"freeze", "M", "Stop every process.", does, false, parsePower((*machines.Machine).Freeze, frozen, running)},
		{"thaw", "M", "Let them go on.", does, false, parsePower((*machines.Machine).Thaw, running, frozen)},
		{"crash", "M", "Lose every process and connection.", does, false, parsePower((*machines.Machine).Crash, crashed, running, frozen)},
		{"boot", "M", "Come back with the same disk, address and host key.", does, false, parsePower((*machines.Machine).Boot, running, crashed)},
	}},
	{"Processes", []verb{
		{"running", "M [NAME]", "Check for a process of that name or, with none, any that the scenario caused.", observes, false, parseRunning},
		{"kill", "M NAME", "Send KILL to every process of that name, and wait. There must be one.", runs, false, parseKill},
	}},
	{"The model", []verb{
		{"model saw", "[-request N] TEXT", "Check the decoded text that reached the model, in any request or in the Nth turn.", observes, false, parseModelSaw},
		{"model requests", "N", "Check how many requests reached it, held ones included and side requests not.", observes, false, parseModelRequests},
		{"model unmatched", "N", "Check how many of them neither a rule nor a marker matched.", observes, false, parseModelUnmatched},
		{"model refused", "N", "Check how many others it refused, for a bad key or body.", observes, false, parseModelRefused},
		{"model waiting", "N", "Check how many replies are now held, paused or gathering.", observes, false, parseModelWaiting},
		{"model gather", "N", "Stop replies after their first chunk until N wait at once.", does, false, parseModelGather},
		{"model hold", "", "Stop replies after their first chunk, with no time limit.", does, false, parseModelHold},
		{"model release", "", "Let held replies finish, and later ones.", does, false, parseModelRelease},
	}},
}

// verbs are those that are called by name.
var verbs = func() (all []verb) {
	for _, f := range families {
		all = append(all, f.verbs...)
	}
	return slices.DeleteFunc(all, func(v verb) bool { return v.name == promptName })
}()

func (v *verb) synopsis() string {
	if v.name == promptName {
		return v.usage
	}
	return strings.TrimSpace(v.name + " " + v.usage)
}
