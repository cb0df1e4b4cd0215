package ceilings

// instructionSets returns NEON, which every arm64 processor has.
func instructionSets() []instructionSet {
	return []instructionSet{{
		name: "NEON", bits: 128, scalar: flopKernel{scalarFMA, 24 * 2}, vector: flopKernel{vectorNEON, 24 * 2 * 2},
		addChain: addChain, read: readNEON, flush: flushLines,
	}}
}

func addChain(rounds int, step uint64) uint64
func scalarFMA(rounds int, x, y float64, lanes *accumulators)
func vectorNEON(rounds int, x, y float64, lanes *accumulators)
func readNEON(words []uint64) uint64
func flushLines(words []uint64)
