// Package agentsource passes the agent's source from the module's root
// package, which alone can embed it, without making it part of the public API.
package agentsource

import "io/fs"

// FS is set once the root package is imported.
var FS fs.FS
