package machines_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
	"github.com/twomachine/twomachine/machines"
)

// looks is all that a machine can see of its network, its keys aside.
const looks = `cat /etc/hosts /etc/hostname /etc/resolv.conf; stat -c %a /etc/hosts; ls -A /dev/shm /tmp; test ! -e /dirt
awk 'FNR > 1 && $4 != "0A" && $3 !~ /:0016$/ && $2 !~ /:0016$/' /proc/net/tcp /proc/net/tcp6`

func dirty(t *testing.T, lab *machines.Lab) {
	ctx, surface, engine := t.Context(), lab.Machine("surface"), lab.Machine("engine")
	root, err := engine.Start(ctx, machines.Command{Root: true, Line: "touch /dirt /dev/shm/dirt /tmp/dirt; setsid sleep 300 >/dev/null 2>&1 &"})
	must(t, err)
	_, err = root.Wait()
	must(t, err)
	sh(t, surface, "echo | probe pipe engine; echo | probe pipe 127.0.0.1") // which leave TIME_WAIT
	dial(t, surface, "engine")
	link, err := lab.Link(ctx, "surface", "engine")
	must(t, err)
	_, err = link.After(ctx, 1<<20, link.Drop)
	must(t, errors.Join(err, link.Stall(ctx), lab.Model().Hold(ctx)))
	sh(t, surface, "probe send engine 10")
	must(t, errors.Join(engine.Freeze(ctx), lab.Close()))
	fails(t, link.Drop(ctx), "the lab is closed")
}

func TestAReusedSiteKeepsNothing(t *testing.T) {
	client, daemon := labtest.Client(t), reusing(t)
	plan := withProbe(planIn(t, t.TempDir()))
	next := func() (lab *machines.Lab, site, sees, keys string) {
		lab, err := daemon.Start(t.Context(), plan)
		must(t, err)
		t.Cleanup(func() { must(t, lab.Close()) })
		surface, engine := lab.Machine("surface"), lab.Machine("engine")
		return lab, engine.Addr().String(), sh(t, surface, looks) + sh(t, engine, looks), sh(t, surface, "cut -d' ' -f3 /etc/ssh/ssh_known_hosts; cat /etc/ssh/twomachine/id_*")
	}
	lab, first, fresh, firstKeys := next()
	dirty(t, lab)

	lab, second, sees, keys := next()
	if second != first || sees != fresh || keys == firstKeys {
		t.Errorf("the second lab is at %s, not %s, or has the same keys, or sees\n%s\nand not\n%s", second, first, sees, fresh)
	}
	surface, engine := lab.Machine("surface"), lab.Machine("engine")
	if stale, there := counted(t, engine), arrive(t, surface, engine); stale != 0 || there != 200 {
		t.Errorf("%d datagrams of the first lab came, and %d of 200 new ones", stale, there)
	}
	prints(t, surface, "head -c 2M /dev/zero | probe pipe engine | wc -c", "2097152")

	// This cannot be undone, so the site goes.
	root, err := engine.Start(t.Context(), machines.Command{Root: true, Line: "echo 192.0.2.1 dirt >>/etc/hosts"})
	must(t, err)
	_, err = root.Wait()
	must(t, errors.Join(err, lab.Close()))
	labtest.Await(t, "the site that was changed to go", func() bool { return len(labtest.OwnedBy(t, client, os.Getpid())) == 0 })

	lab, _, _, _ = next()
	must(t, lab.Close())
	closes(t, daemon)
}

func reusing(t *testing.T) *machines.Daemon {
	t.Helper()
	labtest.Client(t)
	daemon, err := machines.Connect(t.Context(), machines.Options{Reuse: true})
	must(t, err)
	t.Cleanup(func() { _ = daemon.Close() })
	return daemon
}

func closes(t *testing.T, daemon *machines.Daemon) {
	t.Helper()
	must(t, daemon.Close())
	if left := labtest.OwnedBy(t, labtest.Client(t), os.Getpid()); len(left) > 0 {
		t.Errorf("closing the daemon left %v", left)
	}
}

// running lists this process's containers that are the named machine.
func running(t *testing.T, client *docker.Client, machine string) (names []string) {
	for _, o := range labtest.OwnedBy(t, client, os.Getpid()) {
		if o.Running && o.Labels[docker.MachineLabel] == machine {
			names = append(names, o.Name)
		}
	}
	return names
}

func TestALabThatIsExpectedStartsAheadButNeverStale(t *testing.T) {
	client, daemon := labtest.Client(t), reusing(t)
	dir := labtest.Files(t, `
services: {surface: {x-twomachine: {programs: [./tell]}}, model: {}}
networks: {default: {internal: true}}
`)
	labtest.Write(t, dir+"/tell", []byte("#!/bin/sh\necho old\n"))
	plan := planIn(t, dir)
	daemon.Expect(plan, plan, plan, plan)
	// next returns a lab, and the container that is made for the one after it.
	next := func() (lab *machines.Lab, waiting string) {
		lab, err := daemon.Start(t.Context(), plan)
		must(t, err)
		t.Cleanup(func() { must(t, lab.Close()) })
		labtest.Await(t, "the next lab's surface alone", func() bool {
			others := slices.DeleteFunc(running(t, client, "surface"), func(name string) bool { return name == lab.Name()+"-surface" })
			waiting = strings.Join(others, " ")
			return len(others) == 1
		})
		return lab, waiting
	}
	first, waiting := next()
	model := running(t, client, "model")
	awaited := make(chan error)
	go func() { awaited <- first.Model().Await(t.Context(), 1) }()
	must(t, first.Close())
	fails(t, <-awaited, "the lab is closed")

	second, stale := next()
	if now := running(t, client, "model"); waiting != second.Name()+"-surface" || !slices.Equal(now, model) {
		t.Errorf("the second lab is %s with the model %v; want it to have %s and %v", second.Name(), now, waiting, model)
	}
	prints(t, second.Machine("surface"), "tell", "old")
	must(t, second.Close())

	labtest.Write(t, dir+"/tell", []byte("#!/bin/sh\necho newer\n"))
	daemon.Refresh()
	third, err := daemon.Start(t.Context(), plan)
	must(t, err)
	t.Cleanup(func() { must(t, third.Close()) })
	prints(t, third.Machine("surface"), "tell", "newer")
	if stale == third.Name()+"-surface" {
		t.Error("the third lab has the container that was made with the old program")
	}
	must(t, third.Close())
	closes(t, daemon) // the fourth never starts
}
