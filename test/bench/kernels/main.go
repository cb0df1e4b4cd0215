// Command kernels scores gprof-mpi's verdicts on the programs of testdata/kernels against their
// measured truth. Run it from the repository's root. It fails if a job does, or if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

// bench holds what all jobs share.
type bench struct {
	profiler, dir, openBLAS, mpi string
	seconds                      float64
	truthOnly                    bool
}

func main() {
	b := &bench{}
	flag.StringVar(&b.profiler, "gprof-mpi", "bin/gprof-mpi", "the executable to score")
	pattern := flag.String("run", "", "run only the jobs with a case whose name matches this regular expression")
	flag.StringVar(&b.dir, "keep", "", "keep programs, truths, results and reports in this folder, and reuse the first two")
	flag.Float64Var(&b.seconds, "seconds", 2, "CPU seconds that each kernel is profiled for")
	flag.BoolVar(&b.truthOnly, "truth", false, "print only the measured truth")
	flag.StringVar(&b.openBLAS, "openblas", ".cache/openblas", "a folder with libopenblas.so.0 somewhere below it")
	flag.StringVar(&b.mpi, "mpi", ".openmpi", "the suffix of mpicc, mpicxx, mpif90 and mpirun")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := b.run(ctx, *pattern)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "kernels:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, pattern string) error {
	chosen, err := choose(pattern)
	if err != nil {
		return err
	}
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "gprof-mpi-kernels-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := b.prepare(); err != nil {
		return err
	}
	b.printHeading()
	var all []outcome
	var failures []error
	for _, j := range chosen {
		outcomes, err := b.runJob(ctx, j)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", j.name(), err))
		}
		for _, o := range outcomes {
			b.printOutcome(o, err != nil)
		}
		all = append(all, outcomes...)
	}
	if !b.printScores(all) {
		failures = append(failures, errors.New("a target was missed"))
	}
	return errors.Join(failures...)
}

func choose(pattern string) ([]job, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var chosen []job
	for _, j := range jobs {
		if slices.ContainsFunc(j.Phases, func(p phase) bool { return wanted.MatchString(j.caseName(p)) }) {
			chosen = append(chosen, j)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no case matches %q; their names are like %s", pattern, jobs[0].caseName(jobs[0].Phases[0]))
	}
	return chosen, nil
}

// prepare checks the flags and makes their paths absolute, since jobs run in folders of their own.
func (b *bench) prepare() (err error) {
	if b.seconds <= 0 {
		return errors.New("-seconds must be above 0")
	}
	if _, err := os.Stat(sources); err != nil {
		return fmt.Errorf("%w; run this from the repository's root", err)
	}
	if !b.truthOnly {
		b.profiler, err = exec.LookPath(b.profiler)
		if err != nil {
			return fmt.Errorf("%w; run `make build`, or give -gprof-mpi", err)
		}
	}
	for _, path := range []*string{&b.profiler, &b.dir, &b.openBLAS} {
		*path, err = filepath.Abs(*path)
		if err != nil {
			return err
		}
	}
	b.openBLAS = findOpenBLAS(b.openBLAS)
	return nil
}

// runJob returns an outcome for each phase even when it fails, so that failing cannot raise a score.
func (b *bench) runJob(ctx context.Context, j job) ([]outcome, error) {
	skipped := j.needsOpenBLAS() && b.openBLAS == ""
	outcomes := make([]outcome, len(j.Phases))
	for i, p := range j.Phases {
		outcomes[i] = outcome{set: j.Set, name: j.caseName(p), kernel: p.Kernel, skipped: skipped}
	}
	if skipped {
		return outcomes, nil
	}
	dir, err := b.build(ctx, j)
	if err != nil {
		return outcomes, err
	}
	for i, p := range j.Phases {
		outcomes[i].truth, err = b.measureTruth(ctx, dir, p, j.ranks())
		if err != nil {
			return outcomes, err
		}
	}
	if b.truthOnly {
		return outcomes, b.runBare(ctx, dir, j, outcomes)
	}
	return outcomes, b.profile(ctx, dir, j, outcomes)
}
