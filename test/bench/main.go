// Command bench measures what gprof-mpi costs a program, beside a bare wrapper
// and any other preloadable profilers, and what large reports take. `make bench` runs it from the repository's root.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/test/random"
)

const allParts = "calls,polls,startup,workloads,python,thread-calls,planted,hybrid,sampling,memory,collector,gpu,content,scale,web,simulated-long," + replayParts

// tool is one way to run a program.
type tool struct {
	name    string
	preload string
	env     []string
	// ranks is 2 unless it is given.
	ranks int
}

// bench holds what all measurements share.
type bench struct {
	dir, mpicc, mpirun  string
	launches, pairs     int
	executable, library string
	// results is the folder for the results that are measured.
	results string
	// seed is the first of the random programs, and programs multiplies their usual numbers.
	seed     uint64
	programs float64
}

func main() {
	b := &bench{}
	flag.StringVar(&b.executable, "gprof-mpi", "bin/gprof-mpi", "the executable to measure")
	flag.StringVar(&b.mpicc, "mpicc", "mpicc.openmpi", "the MPI's compiler")
	flag.StringVar(&b.mpirun, "mpirun", "mpirun.openmpi", "the MPI's launcher")
	flag.IntVar(&b.launches, "launches", 15, "launches of each tool")
	flag.IntVar(&b.pairs, "pairs", 6, "pairs of runs of each workload")
	flag.StringVar(&b.results, "keep", "", "a folder in which to keep the results of the parts content, scale and replay")
	flag.Uint64Var(&b.seed, "seed", random.FirstBlindSeed, "the first seed of the part replay")
	flag.Float64Var(&b.programs, "programs", 1, "a factor on the numbers of programs in the part replay")
	parts := flag.String("parts", allParts, "what to measure")
	flag.Parse()
	if err := b.run(strings.Split(strings.ReplaceAll(*parts, "replay", replayParts), ","), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(parts, peerPaths []string) (err error) {
	var peers []tool
	for _, path := range peerPaths {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w; PEERS takes the paths of preloadable libraries", err)
		}
		path, _ = filepath.Abs(path)
		peers = append(peers, tool{name: strings.TrimSuffix(filepath.Base(path), ".so"), preload: path})
	}
	b.executable, err = filepath.Abs(b.executable)
	if err != nil {
		return err
	}
	library, err := execute("", nil, b.executable, "lib")
	if err != nil {
		return err
	}
	b.library = strings.TrimSpace(library)
	b.dir, err = os.MkdirTemp("", "gprof-mpi-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	b.results, err = filepath.Abs(cmp.Or(b.results, b.dir))
	if err != nil {
		return err
	}
	for _, part := range parts {
		measure, ok := map[string]func() error{
			"calls": func() error { return b.callCost(peers) }, "sampling": b.samplingCost, "memory": b.memory,
			"polls": b.pollError, "startup": func() error { return b.startup(peers) }, "workloads": b.workloads, "python": b.python,
			"thread-calls": b.threadCalls, "planted": b.planted, "hybrid": b.hybrid,
			"collector": b.fullNode, "gpu": b.launchCost, "content": b.content, "scale": b.scale, "web": b.web,
			"simulated": b.simulated, "simulated-large": b.simulatedLarge, "spinning": b.spinning, "sleeping": b.sleeping,
			"simulated-long": b.simulatedLong, "trace-bytes": b.traceBytes, "full-budget": b.fullBudget,
		}[part]
		if !ok {
			return fmt.Errorf("there is no part %q; choose from %s", part, allParts)
		}
		if err := measure(); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}

// build compiles a file of testdata, and returns the product's path.
func (b *bench) build(source string, flags ...string) (string, error) {
	path := filepath.Join(b.dir, strings.TrimSuffix(filepath.Base(source), ".c"))
	return path, compile(append([]string{b.mpicc, "-O2", "-D_GNU_SOURCE", "-o", path, "testdata/" + source}, flags...)...)
}

// compile runs a compiler in the repository's root.
func compile(args ...string) error {
	_, err := execute("", nil, args...)
	return err
}

// execute runs a command in a folder, with the settings of a job and further ones, and returns its stdout.
func execute(dir string, env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(environment(), env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	if strings.Contains(stderr.String(), "cannot be preloaded") || strings.Contains(stderr.String(), "without profiling") {
		return "", fmt.Errorf("%s ran without its tool:\n%s", cmd, &stderr)
	}
	return string(out), nil
}

// launch runs a program under a tool, and returns its stdout.
func (b *bench) launch(t tool, command ...string) (string, error) {
	launcher := []string{b.mpirun, "-n", fmt.Sprint(cmp.Or(t.ranks, 2))}
	if t.ranks > 2 { // it also turns binding off
		launcher = append(launcher, "--oversubscribe")
	}
	return execute(b.dir, t.env, slices.Concat(launcher, []string{"env", "LD_PRELOAD=" + t.preload}, command)...)
}

// environment is that of every job.
func environment() []string {
	return append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^tcp,openib,ofi,uct", "UCX_TLS=self,sm", "IPM_REPORT=none", "IPM_LOG=none")
}
