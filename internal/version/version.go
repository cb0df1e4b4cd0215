// Package version says which release this is.
package version

import "runtime/debug"

// stamp is set by scripts/dist, through the linker.
var stamp string

// String returns the version of a release, or else the module's as the Go tool recorded it.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
