//go:build !windows

package main

import "os"

func allowColor(*os.File) bool { return true }
