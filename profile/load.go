package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Load reads the result in the folder dir. Files or parts of files that are
// damaged are listed in the profile's Damage. It is an error if dir is no
// result, or if any file needs a later release.
func Load(dir string) (*Profile, error) {
	names, err := nodeFiles(dir)
	if err != nil {
		return nil, err
	}
	p := &Profile{}
	p.Run, err = ReadRun(dir)
	if errors.Is(err, fs.ErrNotExist) && len(names) == 0 {
		return nil, fmt.Errorf("%s is not a gprof-mpi result: it has no %s; name the folder that `gprof-mpi run` wrote",
			dir, runFile)
	}
	nodes, problems := readNodes(dir, names)
	for _, name := range names { // as they were, and in the order of the problems
		names = append(names, traceFile(name))
	}
	names, problems = append(names, runFile), append(problems, err)
	for i, problem := range problems {
		if errors.Is(problem, ErrNewer) {
			return nil, fmt.Errorf("%s was %w; upgrade gprof-mpi to open it", dir, problem)
		}
		if problem != nil {
			p.Damage = append(p.Damage, Damage{names[i], cause(problem).Error()})
		}
	}
	p.Jobs = assemble(nodes)
	p.readLaunches(dir)
	return p, nil
}

// cause strips the operation and path from an error of the file system.
func cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

func nodeFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the result %s: %w; name the folder that `gprof-mpi run` wrote", dir, cause(err))
	}
	var names []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), nodePrefix) && strings.HasSuffix(e.Name(), extension) {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// readFile refuses pipes and devices, from which reading might never end.
func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.ReadFile(path)
}

// ReadRun reads only the run file of the result in dir.
func ReadRun(dir string) (Run, error) {
	var run Run
	data, err := readFile(filepath.Join(dir, runFile))
	if err != nil {
		return run, err
	}
	err = decodeFile(data, func(tag string, payload []byte) error {
		if tag != tagRun {
			return nil
		}
		return decodeSection(payload, &run)
	})
	return run, err
}

func traceFile(nodeFile string) string { return tracePrefix + strings.TrimPrefix(nodeFile, nodePrefix) }

// readNodes returns the problems of the node files, and then those of their trace files.
func readNodes(dir string, names []string) ([]*Node, []error) {
	nodes, problems := make([]*Node, len(names)), make([]error, 2*len(names))
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		wg.Go(func() {
			for i := first; i < len(names); i += workers {
				nodes[i], problems[i], problems[len(names)+i] = readNode(dir, names[i])
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(nodes, func(n *Node) bool { return n == nil }), problems
}

// readNode reads the traces first, so that in a running job the tables are at least as new.
func readNode(dir, name string) (node *Node, problem, traceProblem error) {
	traces, traceProblem := readFile(filepath.Join(dir, traceFile(name)))
	data, problem := readFile(filepath.Join(dir, name))
	if problem == nil {
		node, problem = decodeNode(data)
	}
	if node == nil || errors.Is(traceProblem, fs.ErrNotExist) {
		return node, problem, nil
	}
	if traceProblem == nil {
		traceProblem = decodeTraces(traces, node)
	}
	return node, problem, traceProblem
}

// decodeTraces gives the node's processes what is sound in a trace file, and returns the first problem.
func decodeTraces(data []byte, node *Node) error {
	byID := map[uint64]*Process{}
	for _, p := range node.Processes {
		byID[p.ID] = p
	}
	return decodeFile(data, func(tag string, payload []byte) error {
		if tag != tagTrace {
			return nil
		}
		t := new(Trace)
		err := decodeSection(payload, t)
		if p := byID[t.Process]; err == nil && p != nil {
			if err = p.checkTrace(t); err == nil {
				p.Trace = t
			}
		}
		return err
	})
}

// decodeNode returns what is sound in a node file, which may be nil, and the first problem.
func decodeNode(data []byte) (*Node, error) {
	var node *Node
	err := decodeFile(data, func(tag string, payload []byte) error {
		switch {
		case tag == tagNode && node == nil:
			n := new(Node)
			if err := decodeSection(payload, n); err != nil {
				return err
			}
			if err := n.checkValid(); err != nil {
				return err
			}
			node = n
		case tag == tagProcess && node == nil:
			return errors.New("it lacks its description of the node")
		case tag == tagProcess:
			p := &Process{Node: node}
			if err := decodeSection(payload, p); err != nil {
				return err
			}
			if err := p.CheckValid(); err != nil {
				return err
			}
			node.Processes = append(node.Processes, p)
		}
		return nil
	})
	return node, err
}
