package wire

import "time"

// These methods search for secrets that must not show on a machine.
const (
	// GuardLog replaces those that later output of its command is searched for.
	GuardLog Method[[]Secret, None] = "guard-log"
	// FindLeaks searches its files, and adds what has shown in that output.
	FindLeaks Method[LeakSearch, []Leak] = "find-leaks"
)

// MaxSearched is the size of the largest file that is searched whole.
const MaxSearched = 1 << 30

// A Secret is a value, and the name that stands for it.
type Secret struct{ Name, Value string }

// A LeakSearch is of the files that have been written within Age, except those
// below Skip.
type LeakSearch struct {
	Secrets []Secret
	Age     time.Duration
	Skip    []string
}

// A Leak is a secret in a file or, with no Path, in the command's output. With
// no Name, it is a file of more than MaxSearched, whose middle was not searched.
type Leak struct {
	Name, Form, Path string
	Part             FilePart
}

// A FilePart is the part of a file, folder or link that holds a secret.
type FilePart int

// These are the kinds of FilePart.
const (
	InContent FilePart = iota
	InName
	InTarget
)
