package browser

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// The page adds up rows in JavaScript, and the command line adds up the result in Go.
func TestSumsEqualThoseOfTheCommandLine(test *testing.T) {
	t := newTab(test)
	generate(t.Sandbox, "synthetic", 8, 5)
	for result, filters := range map[string][][2]string{
		"synthetic":         {{"5", ""}, {"0,4-7", ""}, {"1-7:2", ""}, {"!5", ""}},
		t.stored("lammps"):  {{"0-1", ""}, {"1", ""}},
		t.stored("regions"): {{"0-1", "outer"}, {"1", "inner"}},
	} {
		t.browse("report", result)
		for _, filter := range filters {
			t.wantSumsOf(result, filter[0], filter[1])
		}
	}
}

// seconds writes a time as the page does.
func seconds(s float64) string { return strings.Replace(human.Seconds(s), "us", "µs", 1) }

func (t *tab) wantSumsOf(result, ranks, region string) {
	args, filter := []string{result, "--rank", ranks}, url.Values{"ranks": {ranks}}
	if region != "" {
		args = append(args, "--region", region)
		filter.Set("region", region)
	}
	r := t.Report(args...)
	t.open(filter.Encode())
	t.want(t.text("[data-efficiency=load_balance] b"), human.Percent(r.Efficiency.LoadBalance))
	for _, h := range r.Hotspots[:min(len(r.Hotspots), 3)] {
		if h.SelfSeconds > 0 {
			t.want(t.cell("top-code", h.Function, "self"), seconds(h.SelfSeconds))
		}
	}

	t.click(".tabs a", "Ranks")
	t.want(fmt.Sprint(len(t.column("ranks", "rank"))), fmt.Sprint(len(r.Ranks)))
	for i, rank := range r.Ranks {
		t.want(t.column("ranks", "compute")[i]+" "+t.column("ranks", "mpi")[i], seconds(*rank.ComputeSeconds)+" "+seconds(*rank.MPISeconds))
	}

	t.click(".tabs a", "MPI")
	t.value(`document.querySelector("#functions .pager button").click()`)
	t.want(fmt.Sprint(len(t.column("functions", "name"))), fmt.Sprint(len(r.MPI.Functions)))
	for _, f := range r.MPI.Functions {
		t.want(t.cell("functions", f.Name, "calls"), human.Number(f.Calls))
		t.want(t.cell("functions", f.Name, "seconds"), seconds(f.Seconds))
		t.want(t.cell("functions", f.Name, "sent"), human.Bytes(*f.BytesSent))
	}
}
