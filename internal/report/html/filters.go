package html

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// filters are the menus above the scenarios.
type filters struct{ Outcome, Tag, Requirement, Class menu }

// A menu's choices are sorted. The script knows each by its place, so a name
// may hold any character.
type menu struct {
	Name, Label string
	Choices     []string
}

func newFilters(scenarios []*scenario) filters {
	collect := func(name, label string, of func(*scenario) []string) menu {
		seen := map[string]bool{}
		for _, s := range scenarios {
			for _, choice := range of(s) {
				seen[choice] = true
			}
		}
		return menu{name, label, slices.Sorted(maps.Keys(seen))}
	}
	return filters{
		Outcome:     collect("outcome", "Outcome", (*scenario).Outcomes),
		Tag:         collect("tag", "Tag", func(s *scenario) []string { return s.Tags }),
		Requirement: collect("requirement", "Requirement", func(s *scenario) []string { return s.Requirements }),
		Class:       collect("class", "Evidence", (*scenario).Classes),
	}
}

// Places lists where the choices are in the menu, with spaces between.
func (m menu) Places(choices []string) string {
	places := make([]string, len(choices))
	for i, choice := range choices {
		place, _ := slices.BinarySearch(m.Choices, choice)
		places[i] = strconv.Itoa(place)
	}
	return strings.Join(places, " ")
}
