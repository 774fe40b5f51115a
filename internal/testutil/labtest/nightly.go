//go:build nightly

package labtest

// Nightly is set by the build tag of that name. Tests then try all their cases.
const Nightly = true
