package wire

import "io/fs"

// These methods act on files. Paths are absolute, and what is written belongs to the machine's user.
const (
	// Exist reports for each path whether something is there. A broken link counts.
	Exist Method[[]string, []bool] = "exist"
	// ReadFile sends a regular file's bytes.
	ReadFile Method[string, None] = "read-file"
	// WriteFile writes the bytes that it is sent.
	WriteFile Method[WriteRequest, None] = "write-file"
	// PackTree sends a file or tree in the format of package filetree.
	PackTree Method[string, None] = "pack-tree"
	// UnpackTree writes what PackTree sent.
	UnpackTree Method[UnpackRequest, None] = "unpack-tree"
	// ListTree describes a file or tree.
	ListTree Method[string, []Entry] = "list-tree"
)

// A WriteRequest names a file to write, with any parents that it lacks.
type WriteRequest struct {
	Path string
	Mode fs.FileMode
}

// An UnpackRequest says where a copy goes: to Path, or as cp has it, to Name
// within Path if that is a folder or Into is set.
type UnpackRequest struct {
	Path, Name string
	Into       bool
}

// An Entry is one member of a tree.
type Entry struct {
	// Path is relative to the root, which is ".".
	Path string
	Mode fs.FileMode
	Size int64
	// Content is a file's SHA-256 in hex, or a link's target.
	Content string
}
