// Package agentsource holds the agent's source code. Only the module's root package can embed that source, and passing
// it through this package keeps it out of the public API.
package agentsource

import "io/fs"

// FS is set once the root package is imported.
var FS fs.FS
