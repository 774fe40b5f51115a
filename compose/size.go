package compose

// These limit the number of services, networks, volumes, secrets and configs, and the number of values in each. The
// planner's cost can be quadratic in either number.
const maxEntries, maxEntryValues = 5000, 5000

// smallEnough refuses a project that would take too long to plan.
func smallEnough(r *report, p *project) bool {
	if len(p.entries) > maxEntries {
		r.refuse(p.entries[maxEntries].pos, "remove those that no service uses",
			"the project has more than the limit of %d services, networks, volumes, secrets and configs", maxEntries)
		return false
	}
	fits := fewEnoughValues(r, extensionKey, p.settings)
	for _, e := range p.entries {
		fits = fewEnoughValues(r, e.section+"."+e.name, e.layers) && fits
	}
	return fits
}

func fewEnoughValues(r *report, name string, layers []layer) bool {
	values := 0
	for _, l := range layers {
		values += l.descendants()
		if values > maxEntryValues {
			r.refuse(l.pos, "move bulky data to a file of its own", "%s holds more than the limit of %d values", name, maxEntryValues)
			return false
		}
	}
	return true
}

func (n *node) descendants() int {
	count := len(n.children)
	for _, c := range n.children {
		count += c.descendants()
	}
	return count
}
