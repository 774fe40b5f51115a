// Package fault parses the arguments that describe a link fault, for both the link step and the link command.
//
//	request, err := fault.Parse([]string{"delay", "50ms", "after", "1MiB"})
package fault

import (
	"context"
	"fmt"
	"slices"

	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/machines"
	"github.com/twomachine/twomachine/topology"
)

// A Fault is applied to a link.
type Fault func(*machines.Link, context.Context) error

// A Kind is a type of fault, such as delay or reset.
type Kind struct {
	name string
	// Amount describes the argument that the fault takes, or is empty if it takes none. Fix says how to write that argument.
	Amount, Fix string
	// Parse creates the fault from its argument.
	Parse func(amount string) (Fault, error)
}

var kinds = []Kind{
	plain("reset", (*machines.Link).Reset),
	plain("stall", (*machines.Link).Stall),
	plain("drop", (*machines.Link).Drop),
	plain("refuse", (*machines.Link).Refuse),
	{"delay", "round trip, such as 50ms", DurationFix, by(parseDelay, (*machines.Link).Delay)},
	{"loss", "share, such as 5%", "give from 0% to 100%", by(parsePercent, (*machines.Link).Loss)},
	{"rate", "speed, such as 10mbit", "give a number and bit, kbit, mbit or gbit, as in 10mbit", by(parseRate, (*machines.Link).Rate)},
	plain("heal", (*machines.Link).Heal),
}

func plain(name string, f Fault) Kind {
	return Kind{name: name, Parse: func(string) (Fault, error) { return f, nil }}
}

func by[T any](parse func(string) (T, error), set func(*machines.Link, context.Context, T) error) func(string) (Fault, error) {
	return func(text string) (Fault, error) {
		n, err := parse(text)
		return func(link *machines.Link, ctx context.Context) error { return set(link, ctx, n) }, err
	}
}

// Named finds a kind by its name.
func Named(name string) (Kind, bool) {
	if i := slices.Index(Names(), name); i >= 0 {
		return kinds[i], true
	}
	return Kind{}, false
}

// Names lists the kinds.
func Names() []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// A Request is a fault and when to apply it.
type Request struct {
	Apply Fault
	// After is how many bytes must pass first; zero for at once.
	After int64
}

// Parse reads FAULT [after SIZE]. Its error is [topology.Problems].
func Parse(words []string) (Request, error) {
	const usage = "write: link A B FAULT [after SIZE]"
	refuse := func(fix, format string, args ...any) (Request, error) {
		return Request{}, topology.Problems{{Message: fmt.Sprintf(format, args...), Fix: fix}}
	}
	if len(words) == 0 {
		return refuse(usage, "link lacks its FAULT")
	}
	kind, known := Named(words[0])
	if !known {
		return refuse(hint.Choose(words[0], Names()), "unknown fault %q", words[0])
	}
	amount, rest := "", words[1:]
	if kind.Amount != "" {
		if len(rest) == 0 {
			return refuse(kind.Fix, "link lacks its %s", kind.Amount)
		}
		amount, rest = rest[0], rest[1:]
	}
	apply, err := kind.Parse(amount)
	switch {
	case err != nil:
		return refuse(kind.Fix, "%v", err)
	case len(rest) == 0:
		return Request{Apply: apply}, nil
	case rest[0] != "after" || len(rest) > 2:
		return refuse(usage, "link has too many arguments")
	case len(rest) == 1:
		return refuse(usage, "link lacks its SIZE")
	}
	size, err := ParseSize(rest[1])
	if err != nil {
		return refuse(SizeFix, "%v", err)
	}
	return Request{Apply: apply, After: size}, nil
}
