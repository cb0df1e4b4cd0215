package ceilings

const (
	addsPerRound = 16
	// readBlock is the most bytes that any read kernel takes in one step.
	readBlock = 256
	lineBytes = 64
)

// accumulators has room for the lanes of 16 registers of 512 bits.
type accumulators [128]float64

// flopKernel keeps enough independent operations going to fill the floating-point pipes.
type flopKernel struct {
	// In each round, run does one of these to every lane that it uses: add x*y, multiply by x, add y.
	run           func(rounds int, x, y float64, lanes *accumulators)
	flopsPerRound int
}

// instructionSet holds the assembly for one kind of processor. Counts and lengths must be positive.
type instructionSet struct {
	name           string
	bits           int
	scalar, vector flopKernel
	// addChain adds step addsPerRound times a round, each addition waiting for the last. The step
	// is in a register, because some cores add small constants without taking a cycle.
	addChain func(rounds int, step uint64) uint64
	// read sums words, whose address and size are multiples of readBlock.
	read func(words []uint64) uint64
	// flush returns when words have left every cache.
	flush func(words []uint64)
}
