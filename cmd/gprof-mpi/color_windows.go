package main

import (
	"os"

	"golang.org/x/sys/windows"
)

// allowColor has a console act on escape sequences, which it otherwise prints, and reports whether it will.
func allowColor(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
