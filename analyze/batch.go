package analyze

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A job is read in batches of whole nodes, each of at least so many ranks. Only one rank's tables are unpacked
// on each core at a time. The batches' sums are merged in their order, so no figure depends on the cores.
const leastBatch = 128

// Most functions have samples on all of a batch's ranks, or on no more than so many.
const fewRanks = 4

// batchesOf returns the indexes of the ranks in each batch, rising.
func batchesOf(ranks []*profile.Process) (batches [][]int) {
	var onNode [][]int
	numbers := map[*profile.Node]int{}
	for i, p := range ranks {
		number, known := numbers[p.Node]
		if !known {
			number, numbers[p.Node], onNode = len(onNode), len(onNode), append(onNode, nil)
		}
		onNode[number] = append(onNode[number], i)
	}
	for _, indexes := range onNode {
		if last := len(batches) - 1; last >= 0 && len(batches[last]) < leastBatch {
			batches[last] = append(batches[last], indexes...)
		} else {
			batches = append(batches, indexes)
		}
	}
	for _, batch := range batches {
		slices.Sort(batch)
	}
	return batches
}

// reader reads the ranks of one batch after another.
type reader struct {
	profile.Reader
	codes map[*profile.Node]*nodeCode
}

// inBatches reads some ranks on all cores. It passes what each batch gives to merge, one at a time and in order.
func inBatches[T any](ranks []*profile.Process, read func(r *reader, batch []int) T, merge func(T)) {
	batches := batchesOf(ranks)
	_ = parallel.InOrder(len(batches), func(r *reader, i int) T {
		r.codes = map[*profile.Node]*nodeCode{}
		return read(r, batches[i])
	}, func(sums T) error {
		merge(sums)
		return nil
	})
}

// eachRank calls visit for the index of each rank, on all cores.
func eachRank(ranks []*profile.Process, visit func(r *reader, i int)) {
	inBatches(ranks, func(r *reader, batch []int) struct{} {
		for _, i := range batch {
			visit(r, i)
		}
		return struct{}{}
	}, func(struct{}) {})
}

// nodeCode numbers the functions at a node's locations, so that each is named once for all its ranks.
type nodeCode struct {
	*profile.Node
	keys []codeKey // the first is unknownCode
	// at holds the innermost function of each location, and named the first key with the same name as each.
	at, named []int32
}

func (r *reader) codeOf(node *profile.Node) *nodeCode {
	if c := r.codes[node]; c != nil {
		return c
	}
	c := &nodeCode{Node: node, keys: []codeKey{{function: unknownCode}}, at: make([]int32, len(node.Locations)), named: []int32{0}}
	numbers, names := map[codeKey]int32{c.keys[0]: 0}, map[string]int32{unknownCode: 0}
	for i := range c.at {
		key := codeAt(node, i)
		number, known := numbers[key]
		if !known {
			number = int32(len(c.keys))
			if _, taken := names[key.function]; !taken {
				names[key.function] = number
			}
			numbers[key], c.keys, c.named = number, append(c.keys, key), append(c.named, names[key.function])
		}
		c.at[i] = number
	}
	r.codes[node] = c
	return c
}

// innermost returns the number of the function in which a stack ends.
func (c *nodeCode) innermost(stack int) int32 {
	if stack < 0 {
		return 0
	}
	return c.at[c.Stacks[stack].Location]
}

// sparse adds up one rank's seconds under a few of many numbers.
type sparse struct {
	seconds []float64
	seen    []bool
	numbers []int32
}

// reset empties it, and makes room for the numbers below n.
func (s *sparse) reset(n int) {
	for _, number := range s.numbers {
		s.seconds[number], s.seen[number] = 0, false
	}
	if s.numbers = s.numbers[:0]; len(s.seconds) < n {
		s.seconds, s.seen = make([]float64, n), make([]bool, n)
	}
}

func (s *sparse) add(number int32, seconds float64) {
	if !s.seen[number] {
		s.seen[number], s.numbers = true, append(s.numbers, number)
	}
	s.seconds[number] += seconds
}
