package profile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
)

// Load reads the result in the folder dir. Files or parts of files that are
// damaged are listed in the profile's Damage. It is an error if dir is no
// result, or if any file needs a later release.
func Load(dir string) (*Profile, error) { return read(dir, false, nil) }

// Open is Load in a fraction of the memory, for results of any size. It leaves the processes' Calls, Samples and
// Counts.Code packed, and a Reader gives their rows. Until then, each such table that has any rows holds one
// impossible row in their place: see Packed. It decodes no chunk of a trace, and leaves those of a large trace in its file.
// Package analyze takes either kind of profile. If progress is not nil, any goroutine may call it as nodes are read.
func Open(dir string, progress func(done, total int)) (*Profile, error) {
	return read(dir, true, progress)
}

func read(dir string, pack bool, progress func(done, total int)) (*Profile, error) {
	names, err := filesWith(dir, nodePrefix)
	if err != nil {
		return nil, fmt.Errorf("cannot open the result %s: %w; name the folder that `gprof-mpi run` wrote", dir, withoutPath(err))
	}
	p := &Profile{}
	p.Run, err = ReadRun(dir)
	if errors.Is(err, fs.ErrNotExist) && len(names) == 0 {
		return nil, fmt.Errorf("%s is not a gprof-mpi result: it has no %s; name the folder that `gprof-mpi run` wrote",
			dir, runFile)
	}
	nodes, problems := readNodes(dir, names, pack, progress)
	for _, name := range names { // as they were, and in the order of the problems
		names = append(names, traceFile(name))
	}
	names = append(names, runFile)
	problems = append(problems, err)
	for i, problem := range problems {
		if errors.Is(problem, ErrNewer) {
			return nil, fmt.Errorf("%s was %w; upgrade gprof-mpi to open it", dir, problem)
		}
		if problem != nil {
			p.Damage = append(p.Damage, Damage{names[i], withoutPath(problem).Error()})
		}
	}
	NameApart(nodes)
	p.Jobs = groupIntoJobs(nodes)
	p.readLaunches(dir)
	return p, nil
}

// withoutPath strips the operation and path from an error of the file system.
func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

func filesWith(dir, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) && strings.HasSuffix(e.Name(), extension) {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// openFile refuses pipes and devices, from which reading might never end.
func openFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.Open(path)
}

func readFile(path string, into *bytes.Buffer) ([]byte, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	into.Reset()
	_, err = into.ReadFrom(f)
	return into.Bytes(), err
}

// decodeSections returns the sound sections of a file that have a tag, and the first problem.
func decodeSections[T any](data []byte, tag string) (values []T, err error) {
	err = decodeFile(data, func(found string, payload []byte) error {
		if found != tag {
			return nil
		}
		var value T
		if err := new(inflater).section(payload, &value); err != nil {
			return err
		}
		values = append(values, value)
		return nil
	})
	return values, err
}

func readSections[T any](dir, name, tag string) ([]T, error) {
	data, err := readFile(filepath.Join(dir, name), new(bytes.Buffer))
	if err != nil {
		return nil, err
	}
	return decodeSections[T](data, tag)
}

// ReadRun reads only the run file of the result in dir.
func ReadRun(dir string) (Run, error) {
	runs, err := readSections[Run](dir, runFile, tagRun)
	if runs == nil {
		return Run{}, err
	}
	return runs[0], err
}

func traceFile(nodeFile string) string { return tracePrefix + strings.TrimPrefix(nodeFile, nodePrefix) }

// Open holds a trace file in memory if it is within its share of heldTraces, or within heldTraceFile. Any larger file stays open.
// So traces within the default budget take no descriptors, and a network file system cannot lose them when they are replaced.
const heldTraces, heldTraceFile = 256 << 20, 2 << 20

// readNodes returns the problems of the node files, and then those of their trace files.
func readNodes(dir string, names []string, pack bool, progress func(done, total int)) ([]*Node, []error) {
	nodes, problems := make([]*Node, len(names)), make([]error, 2*len(names))
	mostHeld := int64(math.MaxInt64)
	if pack {
		mostHeld = max(heldTraces/int64(max(len(names), 1)), heldTraceFile)
	}
	var done atomic.Int64
	parallel.Each(len(names), func(r *nodeReader, i int) {
		r.pack = pack
		nodes[i], problems[i], problems[len(names)+i] = r.read(dir, names[i], mostHeld)
		if progress != nil {
			progress(int(done.Add(1)), len(names))
		}
	})
	return slices.DeleteFunc(nodes, func(n *Node) bool { return n == nil }), problems
}

// OpenNode is like Open, for the one node file with the given name in dir. It returns what is sound, which may be nil.
func OpenNode(dir, name string) *Node {
	nodes, _ := readNodes(dir, []string{name}, true, nil)
	if len(nodes) == 0 {
		return nil
	}
	return nodes[0]
}

type nodeReader struct {
	decoder
	nodeFile bytes.Buffer
}

// read takes the traces first, so that in a running job the tables are at least as new.
func (r *nodeReader) read(dir, name string, mostHeld int64) (node *Node, problem, traceProblem error) {
	traces, traceProblem := openSource(filepath.Join(dir, traceFile(name)), mostHeld)
	data, problem := readFile(filepath.Join(dir, name), &r.nodeFile)
	if problem == nil {
		node, problem = r.node(data)
	}
	if node == nil || errors.Is(traceProblem, fs.ErrNotExist) {
		return node, problem, nil
	}
	if traceProblem == nil {
		traceProblem = r.traces(traces, node)
	}
	return node, problem, traceProblem
}
