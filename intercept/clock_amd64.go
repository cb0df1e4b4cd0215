//go:build linux

package intercept

func cycleCounter() ticks
