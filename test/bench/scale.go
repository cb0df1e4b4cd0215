package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// scale prints what the reports of generated jobs take, beside the targets.
func (b *bench) scale() error {
	const runs = 3
	fmt.Printf("Reports of generated jobs on %d cores, the median of %d runs. A rank may take 20 KB on disk\n", runtime.NumCPU(), runs)
	fmt.Printf("%8s %10s %7s %8s %8s %8s %10s  %s\n", "ranks", "KB a rank", "format", "seconds", "CPU", "GB", "output MB", "target")
	for _, size := range []struct {
		ranks  int
		target string
	}{{16384, "3 s and 1 GB"}, {131072, "30 s and 4 GB"}} {
		dir, slow := filepath.Join(b.results, fmt.Sprint("generated-", size.ranks)), size.ranks/3
		err := synthetic.Write(dir, synthetic.Options{Ranks: size.ranks, Slow: []int{slow}, Offset: 5 * time.Second, Drift: 5e-5})
		if err != nil {
			return err
		}
		for _, format := range []string{"text", "json"} {
			var wall, cpu, peak []float64
			var r reportRun
			for range runs {
				r, err = b.report(dir, format)
				if err != nil {
					return err
				}
				if !strings.Contains(r.start, fmt.Sprintf("Rank %d spends", slow)) {
					return fmt.Errorf("the report does not blame rank %d:\n%s", slow, r.start)
				}
				wall, cpu, peak = append(wall, r.wall), append(cpu, r.cpu), append(peak, r.peak)
			}
			fmt.Printf("%8s %10.1f %7s %8.1f %8.1f %8.2f %10.1f  %s\n", human.Number(size.ranks), bytesOf(dir, "*")/float64(size.ranks)/1e3,
				format, median(wall), median(cpu), median(peak)/1e9, r.written/1e6, size.target)
		}
	}
	return nil
}

// reportRun is what one report took, in seconds and bytes, and how it starts.
type reportRun struct {
	wall, cpu, peak, written float64
	start                    string
}

func (b *bench) report(dir, format string) (r reportRun, err error) {
	// A child starts with its parent's peak of memory as its own.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return r, err
	}
	path := filepath.Join(b.dir, "report")
	defer os.Remove(path)
	cmd := exec.Command(b.executable, "report", dir, "--format", format, "-o", path)
	started := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return r, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	r.wall = time.Since(started).Seconds()
	r.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	r.peak = 1024 * float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	r.written = bytesOf(b.dir, "report")
	f, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer f.Close()
	start := make([]byte, 1000)
	n, err := f.Read(start)
	r.start = strings.Join(strings.Fields(string(start[:n])), " ")
	return r, err
}

// bytesOf returns the size of the files in dir that match a pattern.
func bytesOf(dir, pattern string) (sum float64) {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			sum += float64(info.Size())
		}
	}
	return sum
}
