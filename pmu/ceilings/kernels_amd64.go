package ceilings

import "golang.org/x/sys/cpu"

// instructionSets returns those that this processor runs, the widest last.
func instructionSets() []instructionSet {
	flush := flushOrdered
	// Leaf 7 exists wherever AVX2 does; x/sys/cpu does not report this bit of it.
	const clflushopt = 1 << 23
	if cpu.X86.HasAVX2 && extendedFeatures()&clflushopt != 0 {
		flush = flushUnordered
	}
	sets := []instructionSet{{
		name: "SSE2", bits: 128, scalar: flopKernel{scalarSSE2, 14}, vector: flopKernel{vectorSSE2, 14 * 2},
		addChain: addChain, read: readSSE2, flush: flushOrdered,
	}}
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return sets
	}
	scalar := flopKernel{scalarFMA, 14 * 2}
	sets = append(sets, instructionSet{
		name: "AVX2", bits: 256, scalar: scalar, vector: flopKernel{vectorAVX2, 14 * 4 * 2},
		addChain: addChain, read: readAVX2, flush: flush,
	})
	if !cpu.X86.HasAVX512F {
		return sets
	}
	return append(sets, instructionSet{
		name: "AVX-512", bits: 512, scalar: scalar, vector: flopKernel{vectorAVX512, 14 * 8 * 2},
		addChain: addChain, read: readAVX512, flush: flush,
	})
}

func extendedFeatures() uint32
func addChain(rounds int, step uint64) uint64
func scalarSSE2(rounds int, x, y float64, lanes *accumulators)
func vectorSSE2(rounds int, x, y float64, lanes *accumulators)
func scalarFMA(rounds int, x, y float64, lanes *accumulators)
func vectorAVX2(rounds int, x, y float64, lanes *accumulators)
func vectorAVX512(rounds int, x, y float64, lanes *accumulators)
func readSSE2(words []uint64) uint64
func readAVX2(words []uint64) uint64
func readAVX512(words []uint64) uint64
func flushOrdered(words []uint64)
func flushUnordered(words []uint64)
