package scenarios

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/scenario/discover"
)

// nameFolders gives each scenario a name that no other has, whatever the case.
func nameFolders(scenarios []*Scenario) (names []string) {
	uses := map[string]int{}
	for _, s := range scenarios {
		name := strings.TrimSuffix(filepath.Base(s.File), discover.Extension)
		for key := strings.ToLower(name); ; key = strings.ToLower(name) {
			if uses[key]++; uses[key] == 1 && filepath.IsLocal(name) && name != "." {
				break
			}
			name = fmt.Sprintf("%s-%d", name, uses[key])
		}
		names = append(names, name)
	}
	return names
}

func (r *runner) folder(t task) string {
	if r.rounds == 1 {
		return r.folders[t.index]
	}
	return fmt.Sprintf("%s/round-%d", r.folders[t.index], t.round)
}
