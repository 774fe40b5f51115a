package html

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/report/record"
)

// The picture's measures, in pixels. The shapes in lab.html are drawn to fit them.
const (
	rowPitch    = 32
	labelPitch  = 17
	railPitch   = 18
	columnWidth = 7.3 // of the monospace font
	nameColumns = 24
	roleColumns = 8
)

// A topology is drawn like a wiring diagram: a column of machines, with rails
// for SSH on its left and for networks on its right. It grows by a row for each
// machine, so that text never shrinks and no line passes behind a box.
type topology struct {
	Width, Height int
	// Left and Right are the sides of the boxes.
	Left, Right int
	Boxes       []box
	Logins      []rail
	Networks    []rail
}

// A box is a machine. Y is its middle.
type box struct {
	Name, Role, Tip string
	Y               int
}

// A rail is a vertical line at X. It joins the machines at the heights in
// Members, and if it is for SSH they can log in to those in Targets.
type rail struct {
	X, Top, Bottom   int
	Members, Targets []int
	Label, Tip       string
	Internal         bool
}

// Topology is nil if there are no machines.
func (r *round) Topology() *topology {
	if r.Lab == nil || len(r.Lab.Machines) == 0 {
		return nil
	}
	machines, networks := r.Lab.Machines, networksOf(r.Lab)
	t, top, columns := &topology{}, len(networks)*labelPitch+4, 18
	for i, m := range machines {
		b := box{Name: clip(m.Name, nameColumns), Role: clip(m.Role, roleColumns), Tip: describe(m), Y: top + i*rowPitch + rowPitch/2}
		columns = max(columns, ansi.StringWidth(b.Name)+ansi.StringWidth(b.Role)+1)
		t.Boxes = append(t.Boxes, b)
	}
	t.addLogins(machines)
	for _, n := range networks {
		columns = max(columns, ansi.StringWidth(networkLabel(n))-3)
	}
	t.Left = len(t.Logins)*railPitch + 12
	t.Right = t.Left + int(float64(columns)*columnWidth) + 16
	t.addNetworks(machines, networks)
	t.Width, t.Height = t.Right+len(networks)*railPitch+8, top+len(machines)*rowPitch
	return t
}

// BoxWidth is the same for all machines.
func (t *topology) BoxWidth() int { return t.Right - t.Left }

// networksOf includes the networks that only a machine names.
func networksOf(lab *record.Lab) []events.Network {
	networks := slices.Clone(lab.Networks)
	for _, m := range lab.Machines {
		for _, name := range m.Networks {
			if !slices.ContainsFunc(networks, func(n events.Network) bool { return n.Name == name }) {
				networks = append(networks, events.Network{Name: name})
			}
		}
	}
	return networks
}

func networkLabel(n events.Network) string {
	if n.Internal {
		return clip(n.Name, nameColumns) + " (internal)"
	}
	return clip(n.Name, nameColumns)
}

func describe(m events.Machine) string {
	text := m.Name + ": " + m.Role
	if m.User != "" {
		text += ", user " + m.User
	}
	if len(m.Networks) > 0 {
		text += "\non " + strings.Join(m.Networks, ", ")
	}
	if len(m.SSH) > 0 {
		text += "\ncan ssh to " + strings.Join(m.SSH, ", ")
	}
	return text
}

// addNetworks makes the outer rails taller, so that labels clear the inner ones.
func (t *topology) addNetworks(machines []events.Machine, networks []events.Network) {
	for i, n := range networks {
		r := rail{
			X: t.Right + (i+1)*railPitch, Top: (len(networks)-i)*labelPitch - 10, Label: networkLabel(n), Tip: "Network " + n.Name,
			Internal: n.Internal,
		}
		if n.Internal {
			r.Tip += ", with no way out"
		}
		r.Bottom = r.Top + 8
		for j, m := range machines {
			if slices.Contains(m.Networks, n.Name) {
				r.Bottom = t.Boxes[j].Y
				r.Members = append(r.Members, r.Bottom)
			}
		}
		t.Networks = append(t.Networks, r)
	}
}

// addLogins gives one rail to all the machines that reach the same engines. An
// engine counts as reaching itself, so a full mesh is one rail and not dozens.
func (t *topology) addLogins(machines []events.Machine) {
	const offset = 5 // keeps a machine's way out apart from its way in
	reached := map[string]bool{}
	for _, m := range machines {
		for _, name := range m.SSH {
			reached[name] = true
		}
	}
	places := map[string]int{}
	for i, from := range machines {
		var reach, targets []int
		for j, to := range machines {
			if i != j && slices.Contains(from.SSH, to.Name) {
				reach, targets = append(reach, j), append(targets, t.Boxes[j].Y-offset)
			} else if i == j && reached[to.Name] {
				reach = append(reach, j)
			}
		}
		if len(targets) == 0 {
			continue
		}
		key := fmt.Sprint(reach)
		if _, ok := places[key]; !ok {
			places[key] = len(t.Logins)
			t.Logins = append(t.Logins, rail{X: len(t.Logins)*railPitch + 6})
		}
		r := &t.Logins[places[key]]
		r.Members = append(r.Members, t.Boxes[i].Y+offset)
		r.Targets = slices.Compact(slices.Sorted(slices.Values(append(r.Targets, targets...))))
		ends := slices.Concat(r.Members, r.Targets)
		r.Top, r.Bottom = slices.Min(ends), slices.Max(ends)
	}
}
