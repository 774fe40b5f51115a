package machines_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

const helloC = `#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
	printf("pid %s, uid %d\n", getpid() == 1 ? "one" : "other", getuid());
	fflush(stdout);
	if (argc > 1) pause();
}
`

// withLibraries copies a program into root, with all that its loader gives it.
func withLibraries(t *testing.T, root, program, name string) {
	t.Helper()
	data, err := os.ReadFile(program)
	must(t, err)
	labtest.Write(t, filepath.Join(root, name), data)
	loader := regexp.MustCompile(`/lib\w*/ld-[\w.-]+`).Find(data)
	for _, file := range regexp.MustCompile(`/\S+`).FindAllString(labtest.Output(t, string(loader), "--list", program), -1) {
		data, err := os.ReadFile(file)
		must(t, err)
		labtest.Write(t, filepath.Join(root, file), data)
	}
}

func TestAnyImageGetsSSH(t *testing.T) {
	dir := labtest.Files(t, strings.ReplaceAll(`
x-twomachine: {programs: [rsync, cat]}
x-engine: &engine {x-twomachine: {role: engine}}
services:
  glibc: {<<: *engine, build: glibc}
  musl: {<<: *engine, build: musl, command: [wait]}
  scratch: {<<: *engine, build: scratch}
  busybox: {<<: *engine, build: busybox}
  unprivileged: {<<: *engine, build: unprivileged, user: app}
  init: {build: scratch, x-twomachine: {role: engine, pid1: true}}
  side: {build: scratch, healthcheck: {test: [CMD, /hello]}}
networks: {default: {internal: true}}
-- hello.c --
`+helloC+`-- glibc/Dockerfile --
FROM scratch
COPY root /
-- musl/Dockerfile --
FROM scratch
COPY root /
ENTRYPOINT ["/hello"]
-- scratch/Dockerfile --
FROM scratch
COPY hello /
USER 65534
ENTRYPOINT ["/hello", "wait"]
-- busybox/Dockerfile --
FROM BUSYBOX
CMD ["false"]
-- unprivileged/Dockerfile --
FROM BUSYBOX
ENV PATH=/opt/bin:/bin FROM_IMAGE=set
USER app
ENTRYPOINT ["sh", "-c", "echo $0 as $(id -un); exec sleep 300"]
CMD ["its own arguments"]
`, "BUSYBOX", labtest.BusyBox(t)))
	cc, source := labtest.Program(t, "musl-gcc"), filepath.Join(dir, "hello.c")
	labtest.Output(t, cc, "-static", "-o", filepath.Join(dir, "scratch/hello"), source)
	labtest.Output(t, cc, "-o", filepath.Join(dir, "hello"), source)
	withLibraries(t, filepath.Join(dir, "musl/root"), filepath.Join(dir, "hello"), "hello")
	withLibraries(t, filepath.Join(dir, "glibc/root"), labtest.Program(t, "bash"), "bin/bash")

	lab := start(t, planIn(t, dir))
	ring := []string{"glibc", "musl", "scratch", "busybox", "unprivileged", "init"}
	for i, name := range ring {
		from, to := lab.Machine(name), lab.Machine(ring[(i+1)%len(ring)])
		line := strings.ReplaceAll("echo text >f; scp f TO:by-scp && rsync f TO:by-rsync && ssh TO 'pwd; echo $USER; cat by-scp by-rsync'", "TO",
			to.Name())
		prints(t, from, line, to.Home()+"\n"+to.User()+"\ntext\ntext")
	}
	prints(t, lab.Machine("glibc"), "ssh unprivileged 'id -u; echo $FROM_IMAGE $PATH'; ssh musl /hello",
		"1000\nset /opt/bin:/bin:/usr/local/bin:/usr/bin\npid other, uid 2002")
	prints(t, lab.Machine("side"), "/hello", "pid other, uid 65534")
	for name, want := range map[string]string{
		"musl": "pid other, uid 0\n", "scratch": "pid other, uid 65534\n", "init": "pid one, uid 65534\n",
		"unprivileged": "its own arguments as app\n", "busybox": "",
	} {
		labtest.Await(t, "the output of "+name, func() bool {
			log, err := lab.Machine(name).Logs(t.Context())
			must(t, err)
			if !strings.HasPrefix(want, log) {
				t.Fatalf("%s printed %q, want %q", name, log, want)
			}
			return log == want
		})
	}

	sh(t, lab.Machine("init"), "/hello wait >out &")
	leftovers, err := lab.Sweep(t.Context())
	if len(leftovers) != 1 || leftovers[0].Machine != "init" || err != nil {
		t.Errorf("the sweep should take one process and no image's own: %+v, error %v", leftovers, err)
	}
}
