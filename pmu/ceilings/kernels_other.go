//go:build !amd64 && !arm64

package ceilings

func instructionSets() []instructionSet { return nil }
