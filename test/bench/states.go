package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// unbound lets one rank use all cores.
var unbound = []string{"OMPI_MCA_hwloc_base_binding_policy=none", "OMP_NUM_THREADS=2"}

// runtimes holds the compiler that brings each OpenMP runtime.
var runtimes = []struct{ name, compiler string }{{"libgomp", "gcc"}, {"libomp", "clang"}}

func (b *bench) buildOpenMP(compiler, source string) (string, error) {
	path := filepath.Join(b.dir, compiler+"-"+strings.TrimSuffix(filepath.Base(source), ".c"))
	return path, compile("env", "OMPI_CC="+compiler, b.mpicc, "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE", "-o", path, "testdata/"+source)
}

// threadCalls prints what the library adds to a parallel region, a free lock and a write.
func (b *bench) threadCalls() error {
	fmt.Printf("Nanoseconds without us, and added: medians of %d pairs of launches\n", b.launches)
	for _, runtime := range runtimes {
		program, err := b.buildOpenMP(runtime.compiler, "bench/thread_calls.c")
		if err != nil {
			return err
		}
		nanos := [2]map[string][]float64{{}, {}}
		for range b.launches {
			for i, preload := range []string{"", b.library} {
				out, err := b.launch(tool{preload: preload, ranks: 1, env: unbound}, program)
				if err != nil {
					return err
				}
				for fields := range slices.Chunk(strings.Fields(out), 2) {
					value, _ := strconv.ParseFloat(fields[1], 64)
					nanos[i][fields[0]] = append(nanos[i][fields[0]], value)
				}
			}
		}
		for _, name := range []string{"region", "mutex", "critical", "write"} {
			var added []float64
			for i, plain := range nanos[0][name] {
				added = append(added, nanos[1][name][i]-plain)
			}
			fmt.Printf("  %-8s %-9s %7.1f %+7.1f\n", runtime.name, name, median(nanos[0][name]), median(added))
		}
	}
	return nil
}

// plantedLoss is a scene of timing/states.c, and where a report has its seconds.
type plantedLoss struct {
	scene string
	ranks int
	found func(*report.Report) float64
}

func imbalance(r *report.Report) float64 { return r.Ranks[0].OpenMP.ImbalanceSeconds }
func fileTime(r *report.Report) float64  { return r.Ranks[1].Time.IO }

func lockTime(r *report.Report) (seconds float64) {
	for _, w := range r.Waits {
		if w.Contended {
			seconds += w.Seconds
		}
	}
	return seconds
}

var plantedLosses = []plantedLoss{
	{"imbalance", 1, imbalance}, {"phases", 1, imbalance}, {"tasks", 1, imbalance},
	{"serial", 1, func(r *report.Report) float64 { return r.OpenMP.SerialSeconds }},
	{"mutexes", 1, lockTime}, {"critical", 1, lockTime},
	{"late_by_write_blocks", 2, fileTime}, {"late_by_write_bytes", 2, fileTime}, {"late_by_write_text", 2, fileTime}, {"late_by_write_by_mpi", 2, fileTime},
}

// planted prints how far the report is from a program's own clock.
func (b *bench) planted() error {
	const runs = 5
	fmt.Printf("Error against the program's own clock, in percent: the median of %d runs, and the worst\n", runs)
	for _, runtime := range runtimes {
		program, err := b.buildOpenMP(runtime.compiler, "timing/states.c")
		if err != nil {
			return err
		}
		for _, loss := range plantedLosses {
			var errors []float64
			for range runs {
				found, truth, err := b.measureLoss(program, loss)
				if err != nil {
					return err
				}
				errors = append(errors, 100*(found/truth-1))
			}
			worst := slices.MaxFunc(errors, func(a, b float64) int { return int(math.Copysign(1, math.Abs(a)-math.Abs(b))) })
			fmt.Printf("  %-8s %-21s %+5.1f %+5.1f\n", runtime.name, loss.scene, median(errors), worst)
		}
	}
	return nil
}

func (b *bench) measureLoss(program string, loss plantedLoss) (found, truth float64, err error) {
	dir, err := os.MkdirTemp(b.dir, loss.scene)
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	env := map[int][]string{1: unbound}[loss.ranks]
	if _, err := execute(dir, env, b.executable, "run", "-o", "result", "--", b.mpirun, "-n", strconv.Itoa(loss.ranks), program, loss.scene); err != nil {
		return 0, 0, err
	}
	r, err := b.readReport(filepath.Join(dir, "result"))
	if err != nil {
		return 0, 0, err
	}
	measured, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("measured.", loss.ranks-1)))
	if err == nil {
		_, err = fmt.Sscanf(string(measured), "lost %f", &truth)
	}
	return loss.found(r), truth, err
}

// hybrid prints what `run` adds to LULESH on one rank of two threads. No package has it, so LULESH names a build with MPI and OpenMP.
func (b *bench) hybrid() error {
	program := os.Getenv("LULESH")
	if program == "" {
		fmt.Println("Hybrid LULESH is left out: set LULESH to the path of a build with MPI and OpenMP")
		return nil
	}
	script := func(steps int) string { return fmt.Sprintf("exec \"$LULESH\" -q -s 40 -i %d\n", steps) }
	fmt.Printf("Wall time added by `run` on 1 rank of 2 threads, in %d pairs of jobs that take turns of %s, with a 95%% confidence interval\n", b.pairs, turn)
	return b.addedTo(workload{name: "LULESH", file: "lulesh.sh", command: []string{"sh", "lulesh.sh"}, input: script, size: 100, power: 1, threaded: true})
}
