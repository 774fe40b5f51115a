package topology

import (
	"fmt"
	"slices"
)

// A Layout says whether surfaces and engines differ.
type Layout string

// The layouts.
const (
	// Distinct gives each its own user, home and workspace. It is the default.
	Distinct Layout = "distinct"
	// Same is the control: surfaces and engines share one user, one home and one workspace, including the storage, as on a
	// single host.
	Same Layout = "same"
)

const (
	sharedUID = 2000
	firstUID  = 2001
)

// ApplyDefaults sets the layout, and gives each surface and engine a default user, home and workspace and its own /tmp.
// An empty layout means Distinct.
func (t *Topology) ApplyDefaults(layout Layout) error {
	switch layout {
	case "", Distinct:
		t.Layout = Distinct
	case Same:
		t.Layout = Same
	default:
		return Problems{{Message: fmt.Sprintf("unknown layout %q", layout), Fix: "use distinct or same"}}
	}
	for i := range t.Machines {
		m := &t.Machines[i]
		if !m.Role.HasLogin() {
			continue
		}
		if t.Layout == Same {
			t.share(m)
		}
		setDefault(&m.User, m.Name+"-user")
		setDefault(&m.UID, firstUID+i)
		setDefault(&m.Home, defaultHome(m.Name))
		setDefault(&m.Workspace, defaultWorkspace(m.Name))
		switch {
		case slices.ContainsFunc(m.Mounts, func(mt Mount) bool { return mt.Target == "/tmp" }):
		case m.Image.IsBase():
			m.Mounts = append(m.Mounts, Mount{Kind: TmpfsMount, Target: "/tmp", Options: []string{"exec", "mode=1777"}})
		default: // a volume starts with what the image has there
			m.Mounts = append(m.Mounts, Mount{Kind: VolumeMount, Target: "/tmp"})
		}
	}
	return nil
}

func defaultHome(name string) string      { return "/opt/" + name + "-home" }
func defaultWorkspace(name string) string { return "/srv/" + name + "-work/project" }

// share gives a machine the user and storage that all machines share under the layout Same.
func (t *Topology) share(m *Machine) {
	m.User, m.UID = "shared-user", sharedUID
	m.Home, m.Workspace = "/opt/shared-home", "/srv/shared-work/project"
	for _, mt := range []Mount{
		{Kind: VolumeMount, Source: "twomachine-home", Target: m.Home},
		{Kind: VolumeMount, Source: "twomachine-workspace", Target: m.Workspace},
	} {
		if !slices.ContainsFunc(t.Volumes, func(v Volume) bool { return v.Name == mt.Source }) {
			t.Volumes = append(t.Volumes, Volume{Name: mt.Source})
		}
		if !slices.ContainsFunc(m.Mounts, func(has Mount) bool { return has.Source == mt.Source && has.Target == mt.Target }) {
			m.Mounts = append(m.Mounts, mt)
		}
	}
}

func setDefault[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}
