package stub_test

import "testing"

const (
	note       = "<system-reminder>\nx\n</system-reminder>"
	nestedNote = "<system-reminder>\nNotes come in <system-reminder>x</system-reminder> tags. PROBE-PWD\n</system-reminder>"
)

func TestOutputLosesOnlyTheRemindersAtItsEnds(t *testing.T) {
	s := serve(t, 0)
	for _, output := range []string{
		"a mentions <system-reminder> tags\nb\n",
		"<system-reminder> is a tag\nb",
		"a\n<environment_context>kept</environment_context>\nb",
		"a\n" + note + "\nb",
		"a <system-reminder>kept</system-reminder>",
		"<system-reminder>kept</system-reminder> a",
	} {
		for _, sent := range []string{output, output + "\n\n" + note, nestedNote + "\n\n" + output + "\n\n" + nestedNote + "\n" + note + "\n"} {
			equal(t, sent, s.said(t, chatPath, chat("", "user: PROBE-PWD", "tool: "+sent)), "ENGINE-PWD: "+output)
		}
	}
}

func TestThePersonsTextKeepsItsElements(t *testing.T) {
	s := serve(t, 0)
	for _, own := range []string{
		"PROBE-ECHO <skill>x</skill> y",
		"PROBE-ECHO cv.xml <cv><skill>Go</skill></cv>",
		"PROBE-ECHO <skill>Go</skill>",
		"<skill>Go</skill> PROBE-ECHO",
		"PROBE-ECHO <system-reminder>x</system-reminder>",
	} {
		for _, sent := range []string{
			own,
			nestedNote + "\n" + own + "\n" + nestedNote,
			"<system-reminder>\nA <system-reminder> opens. PROBE-PWD\n</system-reminder>\n" + own,
			"<system-reminder>\nA </system-reminder> closes. PROBE-PWD\n</system-reminder>\n" + own,
		} {
			equal(t, sent, s.said(t, chatPath, chat(withTools, "user: "+sent), claudeCode), "STUB-REPLY: "+own)
		}
	}
}

func TestAMarkerInASlashCommandIsThePersons(t *testing.T) {
	const command = "user: <command-message>probe</command-message>\n<command-name>/probe</command-name>\n<command-args>"
	s := serve(t, 0)
	for args, want := range map[string]string{"PROBE-ECHO new": "PROBE-ECHO new", "no marker": "PROBE-ECHO old"} {
		equal(t, args, s.said(t, chatPath, chat(withTools, "user: PROBE-ECHO old", command+args+"</command-args>"), claudeCode),
			"STUB-REPLY: "+want)
	}
}
