package topology

// A Script is a file of rules for the model.
type Script struct {
	// File is its path on the host; empty for none.
	File string
	// Origin, if set, is where the script's problems are reported: the file that the script was unpacked from, and the line
	// before the script's first line.
	Origin Pos
}

// UseRealProvider points engines at real model providers, with the keys in this process's environment. It also gives
// the network "default" outside access.
func (t *Topology) UseRealProvider() {
	t.RealProvider = true
	for i := range t.Networks {
		if n := &t.Networks[i]; n.Name == "default" {
			n.Internal = false
		}
	}
}
