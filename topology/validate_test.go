package topology_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twomachine/twomachine/topology"
)

func TestValidate(t *testing.T) {
	type machine = topology.Machine
	for _, c := range []struct {
		machine      string
		spoil        func(*machine)
		message, fix string
	}{
		{"engine", func(m *machine) { m.User = "a b" }, `engine: "a b" cannot be a login user`, "use a name such as dev, or a number"},
		{"engine", func(m *machine) { m.User = ":staff" }, `engine: ":staff" cannot be a login user`, "use a name such as dev, or a number"},
		{"engine", func(m *machine) { m.User = "a:b:c" }, `engine: "a:b:c" cannot be a login user`, "use a name such as dev, or a number"},
		{
			"engine", func(m *machine) { m.Home = "/a:b" },
			`engine: /etc/passwd cannot hold the home "/a:b"`, "choose a home without a colon or a newline",
		},
		{"engine", func(m *machine) { m.Workspace = "work" }, `engine: the path "work" is not absolute`, "begin it with /"},
		{"engine", func(m *machine) { m.Networks = nil },
			"the engine engine has no network of its own, so nothing could reach it by name", "remove its network_mode"},
		{"db", func(m *machine) { m.Private = []string{"data"} }, `db: the path "data" is not absolute`, "begin it with /"},
		{
			"db", func(m *machine) { m.Role = topology.Model }, "db is a second model, after model",
			"keep one model: any number of clients can share it",
		},
		{"db", func(m *machine) { m.Role = "boss" }, `db has the unknown role "boss"`, "use surface, engine, model or service"},
		{"db", func(m *machine) { m.Image = topology.Image{} },
			"service db has neither an image nor a build context", "add image: or build:, or give it a role under x-twomachine"},
		{"db", func(m *machine) { m.Networks = on("back") }, "db is on the unknown network back", "declare it under networks"},
		{"db", func(m *machine) {
			m.Mounts = []topology.Mount{
				{Kind: topology.VolumeMount, Source: "data"}, {Kind: topology.VolumeMount}, {Kind: topology.BindMount, Source: "/x"},
			}
		}, "db mounts the unknown volume data", "declare it under volumes"},
		{"db", func(m *machine) { m.DependsOn = []topology.Dependency{{Machine: "cache"}} },
			"db depends on cache, which is not in the lab", "add that service, or remove the reference"},
		{"db", func(m *machine) { m.Container.VolumesFrom = []topology.VolumesFrom{{Machine: "cache"}} },
			"db depends on cache, which is not in the lab", "add that service, or remove the reference"},
		{"engine", func(m *machine) { m.Traits = []topology.Trait{"spaced-path"} }, `engine has the unknown trait "spaced-path"`,
			"use one of: " + strings.ReplaceAll(strings.Trim(fmt.Sprint(everyTrait), "[]"), " ", ", ")},
		{"db", func(m *machine) { m.Image.Pull = "Always" },
			`db has the unknown pull policy "Always"`, "use PullMissing, PullAlways or PullNever"},
		{"db", func(m *machine) { m.Mounts = []topology.Mount{{Kind: "tempfs", Target: "/x"}} },
			`db has a mount of the unknown kind "tempfs"`, "use VolumeMount, BindMount or TmpfsMount"},
		{"db", func(m *machine) { m.DependsOn = []topology.Dependency{{Machine: "engine", Condition: "healthy"}} },
			`db waits for the unknown condition "healthy" of engine`, "use Started, Healthy or Completed"},
		{
			"db", func(m *machine) { m.Container.IPC.Machine = "db" },
			"db depends on itself, directly or through others", "remove one of the dependencies",
		},
	} {
		top := withDefaults(t, usual(), "")
		m := top.Machine(c.machine)
		m.Pos = topology.Pos{File: "compose.yaml", Line: 4, Column: 3}
		c.spoil(m)
		equal(t, "error", fmt.Sprint(top.Validate()), "compose.yaml:4:3: "+c.message+"\n  fix: "+c.fix)
	}
}

func messages(err error) []string {
	ps, _ := errors.AsType[topology.Problems](err)
	var all []string
	for _, p := range ps {
		all = append(all, p.Message)
	}
	return all
}

func TestValidateReportsEverythingInFileOrder(t *testing.T) {
	top := withDefaults(t, usual(), "")
	top.Machine("surface").DependsOn = []topology.Dependency{{Machine: "engine"}} // leads into the cycle, but is not on it
	top.Machine("engine").DependsOn = []topology.Dependency{{Machine: "db"}}
	top.Machine("db").DependsOn = []topology.Dependency{{Machine: "engine"}}
	for _, name := range []string{"a-b", "a.b"} {
		top.Machines = append(top.Machines, topology.Machine{Name: name, Role: topology.Service, Image: topology.Image{Build: &topology.Build{}}})
	}
	for i := range top.Machines {
		top.Machines[i].Pos = topology.Pos{File: "compose.yaml", Line: 12 - i}
	}
	equal(t, "messages", messages(top.Validate()), []string{
		"machines a-b and a.b would share the variable $a_b_home",
		"db depends on itself, directly or through others",
		"engine depends on itself, directly or through others",
	})
}

func TestMachineLimit(t *testing.T) {
	var top topology.Topology
	for i := range topology.MaxMachines + 1 {
		equal(t, fmt.Sprint("problems with ", i), withDefaults(t, &top, "").Validate(), nil)
		top.Machines = append(top.Machines, topology.Machine{Name: fmt.Sprint("m", i), Role: topology.Surface})
	}
	equal(t, "messages", messages(top.Validate()), []string{"65 machines, and a lab holds at most 64"})
}

func TestProblemText(t *testing.T) {
	for want, p := range map[string]topology.Problem{
		"bad":                            {Message: "bad"},
		"f: bad":                         {Pos: topology.Pos{File: "f"}, Message: "bad"},
		"f:2: bad":                       {Pos: topology.Pos{File: "f", Line: 2}, Message: "bad"},
		"f:2:3: one\n    two\n  fix: do": {Pos: topology.Pos{File: "f", Line: 2, Column: 3}, Message: "one\ntwo", Fix: "do"},
	} {
		equal(t, "text", p.String(), want)
	}
}

func TestProblemsAreSortedAndToldOnce(t *testing.T) {
	at := func(file string, line int, fix string) topology.Problem {
		return topology.Problem{Pos: topology.Pos{File: file, Line: line}, Message: "bad", Fix: fix}
	}
	ps := topology.Problems{at("b", 1, "x"), at("a", 10, ""), at("b", 1, "y"), at("a", 9, ""), at("b", 1, "x")}
	equal(t, "error", ps.Err().Error(), "a:9: bad\na:10: bad\nb:1: bad\n  fix: x\nb:1: bad\n  fix: y")
	equal(t, "the receiver's first", ps[0], at("b", 1, "x"))
	equal(t, "none", topology.Problems{}.Err(), nil)
}

var everyTrait = append(topology.Traits(), topology.ServerTraits()...)
