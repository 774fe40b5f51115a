package machines_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestACredentialInANameIsFound(t *testing.T) {
	t.Parallel()
	lab := start(t, plan(t, "services: {surface: {}, engine: {x-twomachine: {credentials: KEY}}}"))
	surface := lab.Machine("surface")
	sh(t, surface, `k=$(ssh engine printenv KEY); cd /tmp
		touch "empty-$k"; mkfifo "pipe-$k"; mkdir "folder-$k"; touch "folder-$k/innocent"; ln -s "/x/$k" link
		touch "encoded-$(printf %s "$k" | od -An -tx1 | tr -d ' \n')"`)
	sh(t, lab.Machine("engine"), `touch "/tmp/own-$KEY"`)
	leaks, err := lab.FindLeaks(t.Context())
	must(t, err)
	found := fmt.Sprint(leaks)
	contains(t, found, "on surface, in the name of /tmp/empty-[masked KEY]", "the name of /tmp/pipe-[masked KEY]",
		"the name of /tmp/folder-[masked KEY]", "the target of the link /tmp/link",
		"in hex on surface, in the name of /tmp/encoded-[masked KEY]")
	if len(leaks) != 5 || strings.Contains(found, lab.Machine("engine").Credentials()[0].Value) {
		t.Errorf("want five leaks and no value, got %s", found)
	}
}
