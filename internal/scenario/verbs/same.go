package verbs

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/display"
	"github.com/twomachine/twomachine/internal/text/spool"
	"github.com/twomachine/twomachine/machines"
)

// These limit how many differences between two trees are named, and how many are shown as a diff.
const (
	namedDifferences = 20
	shownDifferences = 3
	maxDiffSize      = 256 << 10
)

// A tree is one side of a comparison.
type tree struct {
	machine     *machines.Machine
	root, shown string
	entries     map[string]machines.Entry
}

func (r *run) listTree(ctx context.Context, at machinePath) (*tree, error) {
	t := &tree{entries: map[string]machines.Entry{}}
	var err error
	if t.machine, t.root, t.shown, err = at.find(r); err != nil {
		return nil, err
	}
	entries, err := t.machine.List(ctx, t.root)
	for _, e := range entries {
		t.entries[e.Path] = e
	}
	return t, err
}

// parseSame compares names, kinds, content and the targets of links. Owners,
// modes and times differ between machines for good reasons.
func parseSame(a *args) action {
	first, second := a.machinePath(), a.machinePath()
	if first.machine == second.machine && first.path.Typed != "" && first.path.Cleaned() == second.path.Cleaned() && !a.Step.Negated {
		a.Warn(second.path.Pos, "name the other machine or the other path", "a path is always the same as itself")
	}
	return func(ctx context.Context, r *run) (observation, error) {
		left, err := r.listTree(ctx, first)
		if err != nil {
			return observation{}, err
		}
		right, err := r.listTree(ctx, second)
		if err != nil {
			return observation{}, err
		}
		differences, changed := compareTrees(left, right)
		obs := observation{
			Holds: len(differences) == 0, Subject: left.shown + " and " + right.shown, Predicate: "be the same", Saw: "no difference",
		}
		if obs.Holds {
			return obs, nil
		}
		if n := len(differences); n > namedDifferences {
			differences = append(differences[:namedDifferences], "and "+display.Count(n-namedDifferences, "other difference"))
		}
		obs.Saw = r.Out.MarkQuote(strings.Join(differences, "\n"))
		var diffs []events.Text
		for _, name := range changed[:min(len(changed), shownDifferences)] {
			diffs = append(diffs, r.Out.Excerpt("difference", spool.String(diffFiles(ctx, left, right, name))))
		}
		obs.Evidence = func() []events.Text { return diffs }
		return obs, nil
	}
}

// compareTrees describes each difference, and lists the files whose content differs.
func compareTrees(left, right *tree) (differences, changed []string) {
	names := slices.Concat(slices.Collect(maps.Keys(left.entries)), slices.Collect(maps.Keys(right.entries)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		first, inLeft := left.entries[name]
		second, inRight := right.entries[name]
		if inLeft && inRight && first.Mode.Type() == second.Mode.Type() && first.Content == second.Content {
			continue
		}
		difference := describeEntry(first, inLeft) + " in the first, and " + describeEntry(second, inRight) + " in the second"
		if inLeft && inRight && first.Mode.IsRegular() && second.Mode.IsRegular() {
			difference = fmt.Sprintf("different content (%d and %d bytes)", first.Size, second.Size)
			changed = append(changed, name)
		}
		differences = append(differences, strings.TrimPrefix(name+": "+difference, ".: "))
	}
	return differences, changed
}

func describeEntry(e machines.Entry, exists bool) string {
	switch {
	case !exists:
		return "nothing"
	case e.Mode.IsDir():
		return "a folder"
	case e.Mode&fs.ModeSymlink != 0:
		return "a link to " + e.Content
	case e.Mode&fs.ModeNamedPipe != 0:
		return "a named pipe"
	case e.Mode&fs.ModeSocket != 0:
		return "a socket"
	case e.Mode&fs.ModeDevice != 0:
		return "a device"
	}
	return "a file"
}

// diffFiles shows how two small files differ. It returns "" for large files.
func diffFiles(ctx context.Context, left, right *tree, name string) string {
	var texts [2]string
	for i, t := range []*tree{left, right} {
		if t.entries[name].Size > maxDiffSize {
			return ""
		}
		data, err := t.machine.ReadFile(ctx, strings.TrimSuffix(t.machine.Path(t.root)+"/"+name, "/."))
		if err != nil {
			return "" // it has changed again, and the difference is named already
		}
		texts[i] = string(data)
	}
	if both := texts[0] + texts[1]; utf8.ValidString(both) && !strings.Contains(both, "\x00") {
		return udiff.Unified(path.Join(left.shown, name), path.Join(right.shown, name), texts[0], texts[1])
	}
	var at int
	for at < min(len(texts[0]), len(texts[1])) && texts[0][at] == texts[1][at] {
		at++
	}
	return fmt.Sprintf("%s first differs at byte %d", path.Join(right.shown, name), at+1)
}
