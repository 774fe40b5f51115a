package main

import (
	"strings"
	"testing"

	"github.com/twomachine/twomachine/internal/control"
)

func TestPsTellsOfADeathOnce(t *testing.T) {
	const died = "the machine engine died"
	var out strings.Builder
	printStatus(&out, control.Status{Machines: []control.Machine{{Name: "engine", Down: died}}, Notes: []string{died, "a warning"}})
	_, notes, _ := strings.Cut(out.String(), "note: ")
	equal(t, notes, died+"\nnote: a warning\n")
}
