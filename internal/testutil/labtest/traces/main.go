//go:build linux

// Command traces leaves traces of itself on a machine, and describes all that a later lab could notice.
// It shares no code with the agent, whose restoring it tests.
//
//	traces leave SEED CHANGE...  make the named changes, at places chosen by the seed
//	traces describe              print the machine's state, a line for each thing
//	traces changes               print the names of the changes
package main

import (
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
)

func main() {
	switch os.Args[1] {
	case "changes":
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			fmt.Println(name)
		}
	case "describe":
		describe()
	case "leave":
		seed, err := strconv.ParseUint(os.Args[2], 10, 64)
		if err != nil {
			log.Fatal(err)
		}
		c := newChooser(rand.New(rand.NewPCG(seed, 0)))
		for _, name := range os.Args[3:] {
			fmt.Println(name, changes[name](c)) // a user who is not root is refused many of them
		}
	case "hide":
		hide()
	}
}
