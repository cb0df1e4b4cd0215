package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// painted gives the page's clock once the next frame has been drawn.
const painted = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"

// web prints the size of a large job's web report, and how long Chromium takes to open and to filter it.
func (b *bench) web() (err error) {
	const ranks, slow, runs = 16384, 5461, 5
	dir, file := filepath.Join(b.dir, "web"), filepath.Join(b.dir, "web.html")
	if err := synthetic.Write(dir, synthetic.Options{Ranks: ranks, Slow: []int{slow}}); err != nil {
		return err
	}
	cmd := exec.Command(b.executable, "report", dir, "--format", "html", "-o", file)
	started := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	fmt.Printf("The web report of %s generated ranks has %.1f MB (target: 10), and took %.1f s to write\n",
		human.Number(ranks), bytesOf(b.dir, "web.html")/1e6, time.Since(started).Seconds())

	chromium, err := browser.Start(b.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, chromium.Close()) }()
	fmt.Printf("Milliseconds until a view is drawn, the median of %d loads. Targets: 2000 to open, 200 to filter\n", runs)
	fmt.Printf("%-26s %6s %15s\n", "view", "open", "slowest filter")
	for _, view := range []string{
		"overview", "ranks", "code", "code&tab=top-down", "code&tab=bottom-up", "code&tab=lines",
		"mpi", "mpi&tab=sizes", "mpi&tab=communicators", "mpi&tab=traffic", "kernels", "run",
	} {
		var opens, filters []float64
		for range runs {
			open, filter, err := timeView(chromium, "file://"+file+"#view="+view, slow)
			if err != nil {
				return err
			}
			opens, filters = append(opens, open), append(filters, filter)
		}
		slices.Sort(opens)
		slices.Sort(filters)
		fmt.Printf("%-26s %6.0f %15.0f\n", view, opens[runs/2], filters[runs/2])
	}
	return nil
}

// timeView loads a page and changes its filter in several ways. It returns the milliseconds of the load and of the slowest change.
func timeView(chromium *browser.Browser, url string, slow int) (open, slowest float64, err error) {
	if err := chromium.Open(url, "main .panel"); err != nil {
		return 0, 0, err
	}
	open, err = browser.Eval[float64](chromium, painted)
	if err != nil {
		return 0, 0, err
	}
	for _, change := range [][2]string{
		{"ranks", "100-9000"}, {"ranks", fmt.Sprint("!", slow)}, {"function", "MPI_Wait"}, {"function", ""},
		{"ranks", fmt.Sprint(slow)}, {"compare", "on"}, {"ranks", ""}, {"thread", "0"},
	} {
		took, err := browser.Eval[float64](chromium, fmt.Sprintf(`(async (control, began) => {
			control.value = %q;
			control.checked = true;
			control.dispatchEvent(new Event("change"));
			return await %s - began;
		})(document.getElementById("filter-%s"), performance.now())`, change[1], painted, change[0]))
		if err != nil {
			return 0, 0, err
		}
		slowest = max(slowest, took)
	}
	return open, slowest, nil
}
