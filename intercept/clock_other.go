//go:build linux && !amd64

package intercept

// Ranks on these processors use the monotonic clock.
func cycleCounter() ticks { return monotonic() }
