package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// workload is a program that we did not write. Its time grows as its size to some power.
type workload struct {
	name, file string
	command    []string
	input      func(size int) string
	size       int
	power      float64
	// threaded has it run on one rank of two threads, and not on two ranks.
	threaded bool
}

func (w *workload) tool() tool {
	t := tool{name: w.name, env: []string{"OPENBLAS_NUM_THREADS=1"}, ranks: 2}
	if w.threaded {
		t.env, t.ranks = append(t.env, unbound...), 1
	}
	return t
}

// melt is LAMMPS's input for a box of liquid with the given number of cells a side.
func melt(cells, steps int) string {
	return fmt.Sprintf(`units lj
lattice fcc 0.8442
region box block 0 %[1]d 0 %[1]d 0 %[1]d
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo 50
run %[2]d
`, cells, steps)
}

var lammps = []string{"lmp", "-in", "in.melt", "-log", "none", "-screen", "none"}

// workloads prints how much longer LAMMPS and hpcc take under `run`, to the end of its summary.
func (b *bench) workloads() error {
	example, err := os.ReadFile("/usr/share/doc/hpcc/examples/_hpccinf.txt")
	if err != nil {
		return err
	}
	hpcc := func(order int) string {
		return strings.NewReplacer("2            Ps", "1            Ps", "1000         Ns", fmt.Sprint(order, " Ns")).Replace(string(example))
	}
	fmt.Printf("Wall time added by `run` on 2 ranks, in %d pairs of jobs that take turns of %s, with a 95%% confidence interval\n", b.pairs, turn)
	for _, w := range []workload{
		{"LAMMPS", "in.melt", lammps, func(steps int) string { return melt(10, steps) }, 5000, 1, false},
		{"hpcc", "hpccinf.txt", []string{"hpcc"}, hpcc, 2000, 3, false},
	} {
		if err := b.addedTo(w); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) addedTo(w workload) error {
	if err := b.grow(&w); err != nil {
		return err
	}
	var added, estimated, seconds []float64
	for i := range b.pairs {
		plain, profiled, estimate, err := b.compare(w, i%2 == 0)
		if err != nil {
			return err
		}
		added, estimated, seconds = append(added, 100*(profiled/plain-1)), append(estimated, estimate), append(seconds, plain)
	}
	mean, margin := confidence(added)
	estimate, _ := confidence(estimated)
	fmt.Printf("  %-6s %+.2f%% ± %.2f, at size %d, in runs of %.0f to %.0f s; the reports estimate %.2f%%; each pair: %+.2f\n",
		w.name, mean, margin, w.size, slices.Min(seconds), slices.Max(seconds), estimate, added)
	return nil
}

// grow sizes a workload so that it takes this machine over a minute, going by a short trial.
func (b *bench) grow(w *workload) error {
	const wanted = 70 * time.Second
	if err := os.WriteFile(filepath.Join(b.dir, w.file), []byte(w.input(w.size)), 0o666); err != nil {
		return err
	}
	start := time.Now()
	_, err := b.launch(w.tool(), w.command...)
	w.size = int(float64(w.size) * math.Pow(float64(wanted)/float64(time.Since(start)), 1/w.power))
	return err
}

// compare returns the seconds that a workload takes without and with us, and the report's own estimate in percent.
func (b *bench) compare(w workload, plainFirst bool) (plain, profiled, estimate float64, err error) {
	job := slices.Concat([]string{b.mpirun, "-n", fmt.Sprint(w.tool().ranks)}, w.command)
	commands := []*exec.Cmd{exec.Command(job[0], job[1:]...), exec.Command(b.executable, append([]string{"run", "-o", "result", "--"}, job...)...)}
	for _, cmd := range commands {
		cmd.Dir, err = os.MkdirTemp(b.dir, w.name)
		if err != nil {
			return 0, 0, 0, err
		}
		cmd.Env = append(environment(), w.tool().env...)
		if err := os.WriteFile(filepath.Join(cmd.Dir, w.file), []byte(w.input(w.size)), 0o666); err != nil {
			return 0, 0, 0, err
		}
	}
	result := filepath.Join(commands[1].Dir, "result")
	if !plainFirst {
		slices.Reverse(commands)
	}
	seconds, err := takeTurns(20*time.Minute, commands...)
	if err != nil {
		return 0, 0, 0, err
	}
	if !plainFirst {
		slices.Reverse(seconds)
	}
	r, err := b.readReport(result)
	if err != nil {
		return 0, 0, 0, err
	} else if r.Overhead == nil || r.Job.WallSeconds == nil {
		return 0, 0, 0, fmt.Errorf("the report of %s has no overhead", w.name)
	}
	// The report's wall time includes the other job's turns.
	return seconds[0], seconds[1], r.Overhead.Percent * *r.Job.WallSeconds / seconds[1], nil
}

func (b *bench) readReport(result string) (r *report.Report, err error) {
	out, err := execute(b.dir, nil, b.executable, "report", "-f", "json", result)
	if err == nil {
		err = json.Unmarshal([]byte(out), &r)
	}
	return r, err
}

// meanAndError returns the mean and its standard error.
func meanAndError(values []float64) (mean, standardError float64) {
	n := float64(len(values))
	var squares float64
	for _, v := range values {
		mean += v / n
	}
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return mean, math.Sqrt(squares / (n - 1) / n)
}

// confidence returns the mean, and the half-width of its 95% confidence interval by Student's t.
func confidence(values []float64) (mean, margin float64) {
	mean, standardError := meanAndError(values)
	if len(values) < 2 {
		return mean, math.Inf(1)
	}
	// By degrees of freedom, from 1. The last serves for more, and errs on the wide side.
	t := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145}
	return mean, t[min(len(values)-1, len(t))-1] * standardError
}
