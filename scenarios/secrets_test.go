package scenarios_test

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

func fails(t *testing.T, text string, parts ...string) {
	t.Helper()
	result, out := transcript(t, text, scenarios.Options{Verbose: true})
	labtest.Contains(t, out, parts...)
	if all := out + result.Reason; result.Outcome != scenarios.Failed || strings.Contains(all, "sk-twomachine") ||
		strings.Contains(all, "hunter") {
		t.Errorf("it %s: %s\n%s", result.Outcome, result.Reason, out)
	}
}

func TestACredentialLeaksWhereverItShows(t *testing.T) {
	t.Parallel()
	fails(t, `engine$ echo $OPENAI_API_KEY | tee own-file
surface$ ssh engine 'echo u:$ANTHROPIC_API_KEY | base64' >/tmp/old; touch -d 2001-01-01 /tmp/old
surface$ truncate -s 1T sparse; ssh engine 'echo $OPENAI_API_KEY' | od -An -tx1 >>sparse
surface# cat /tmp/old >/proc/1/fd/1; head -c 200000 /dev/zero >/proc/1/fd/1
? surface$ k=$(ssh engine 'echo $OPENROUTER_API_KEY'); `+
		`echo $k | while read -r l; do printf %.20s $l; sync; echo ${l#????????????????????}; done >&2; false
`, "| [masked OPENAI_API_KEY]", "s.txtar:5: ? surface$",
		"the credential OPENROUTER_API_KEY of engine shows as plain text on surface, in the stderr of s.txtar:5:",
		"ANTHROPIC_API_KEY of engine shows in base64 on surface, in the file /tmp/old",
		"ANTHROPIC_API_KEY of engine shows in base64 on surface, in its log",
		"OPENAI_API_KEY of engine shows in hex on surface, in the file /srv/surface-work/project/sparse",
		"sparse has more than 1 GiB, so only its ends")
}

const alone = "-- compose.yaml --\nservices: {surface: {network_mode: none, x-twomachine: {credentials: [OWN]}}}\n"

func TestASecretLeaksOnlyFromItsStepOn(t *testing.T) {
	t.Parallel()
	fails(t, `env TOKEN='hunter2 & co'
start job surface$ echo $TOKEN; read x; echo $TOKEN | sed 's/ /%20/g; s/&/%26/'
expect job $TOKEN
surface$ echo $OWN
secret TOKEN
secret OWN
surface$ echo $TOKEN >file
press job enter
wait job
`+alone, "env TOKEN='[masked TOKEN]'", "surface$ echo $TOKEN >file\n",
		"the secret TOKEN shows URL-encoded on surface, in the stdout of s.txtar:2:")
	fails(t, "secret OWN\nterminal t surface$ printf '%70s%s end' '' $OWN; read x\nexpect t end\n"+alone,
		"the secret OWN shows as plain text on surface")
}

func TestASecretIsMaskedThoughTheStepsStopBeforeItsCapture(t *testing.T) {
	t.Parallel()
	fails(t, "surface$ echo hunt$(echo er2); false\ncapture TOKEN\nsecret TOKEN\n"+alone, "| [masked TOKEN]")
}

func TestAServiceThatDiesWithItsCredentialInItsLog(t *testing.T) {
	t.Parallel()
	fails(t, `surface$ true
-- compose.yaml --
services:
  surface: {network_mode: none, depends_on: {db: {condition: service_completed_successfully}}}
  db:
    image: `+labtest.BusyBox(t)+`
    network_mode: none
    command: sh -c 'echo bad key $$KEY; exit 1'
    x-twomachine: {credentials: [KEY]}
`, "bad key [masked KEY]")
}
