package scenarios_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/scenarios"
)

// Between them these use every kind of goroutine, stream and temporary file.
var assorted = []string{
	"surface$ ssh engine 'sleep 300 >/dev/null 2>&1 &'\nsurface$ head -c 3M /dev/zero\n",
	"start job surface$ ssh engine 'echo up; cat'\nexpect job up\nlink surface engine reset\n! wait job\n",
	"terminal shell surface$ ssh -t engine sh\ntype shell 'echo $((6*7))'\npress shell enter\nexpect shell 42\n",
	"copy surface:a engine:a\ncrash engine\nboot engine\nsame surface:a engine:a\nfreeze engine\n-- surface:a --\ntext\n",
	"surface$ touch /v/a /w/a\n-- compose.yaml --\nservices: {surface: {user: root, volumes: [/v, 'work:/w']}}\nvolumes: {work: {}}\n",
}

type holdings struct{ goroutines, descriptors, tempFiles int }

func held(t *testing.T) holdings {
	descriptors, err := os.ReadDir("/proc/self/fd")
	labtest.Must(t, err)
	files, err := os.ReadDir(os.TempDir())
	labtest.Must(t, err)
	return holdings{runtime.NumGoroutine(), len(descriptors), len(files)}
}

func TestManyScenariosLeaveTheProcessAsItWas(t *testing.T) {
	client, count := labtest.Client(t), len(assorted)
	if labtest.Nightly {
		count = 200
	}
	var list []*scenarios.Scenario
	for i := range count {
		list = append(list, loadText(t, fmt.Sprint(i, ".txtar"), assorted[i%len(assorted)]))
	}
	t.Setenv("TMPDIR", t.TempDir())
	passAll(t, scenarios.Options{}, list[len(assorted)-1]) // which starts the one watcher
	before, began := held(t), time.Now()
	var during []holdings
	passAll(t, scenarios.Options{Finished: func(scenarios.Result) { during = append(during, held(t)) }}, list...)
	t.Logf("%d took %.0f s; before: %+v; after the fifth: %+v; after the last: %+v", count, time.Since(began).Seconds(), before,
		during[4], during[count-1])
	if left := labtest.OwnedBy(t, client, os.Getpid()); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	labtest.Must(t, client.Close())
	defer func() {
		var stacks strings.Builder
		t.Logf("at the end: %+v", held(t))
		if t.Failed() && pprof.Lookup("goroutine").WriteTo(&stacks, 1) == nil {
			t.Log(stacks.String())
		}
	}()
	labtest.Await(t, "all that the run held to be let go", func() bool {
		now := held(t)
		return now.goroutines <= before.goroutines && now.descriptors <= before.descriptors && now.tempFiles == 0
	})
}
