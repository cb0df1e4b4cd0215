package analyze

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// countRow is a counter, and its count in solve. Each overflow stands for 10 million.
type countRow struct {
	profile.Counter
	count float64
}

func counterRow(pmu, name string, role profile.Role, weight, count float64) countRow {
	return countRow{profile.Counter{PMU: pmu, Name: name, Role: role, Weight: weight}, count}
}

func flopRow(pmu, name string, role profile.Role, weight float64, bits, precision int, count float64) countRow {
	r := counterRow(pmu, name, role, weight, count)
	r.Bits, r.Precision = bits, precision
	return r
}

// countedJob has a rank for each list, on a node of its own. Each spends 2 s in solve, and counts nothing elsewhere.
func countedJob(lists ...[]countRow) *profile.Job {
	job := jobOf(make([]float64, len(lists))...)
	for i, rows := range lists {
		p := job.Ranks[i]
		p.Node, p.SampleRate = sampledJob().Ranks[0].Node, 100
		p.Samples = profile.Samples{{Stack: 2, Function: profile.None, Count: 200, CPU: 2 * time.Second}}
		p.Threads[0].Usage = &profile.ThreadUsage{CPU: 2 * time.Second}
		p.Node.Counting = &profile.Counting{Set: "some"}
		if rows == nil {
			p.Node.Counting = &profile.Counting{Problem: "no PMU"}
			continue
		}
		p.Counts = &profile.Counts{Code: profile.CodeCounts{{Location: 2, Counter: profile.None, Count: 2e9}}}
		for j, r := range rows {
			p.Node.Counting.Counters = append(p.Node.Counting.Counters, r.Counter)
			span := map[string]time.Duration{"cpu": 2000, "cpu_core": 1500, "cpu_atom": 500}[r.PMU] * time.Millisecond
			p.Counts.Threads = append(p.Counts.Threads, profile.ThreadCount{Counter: j, Count: uint64(r.count), Time: span, Running: span / 2})
			if r.count > 0 {
				p.Counts.Code = append(p.Counts.Code, profile.CodeCount{Location: 2, Counter: j, Count: uint64(r.count), Overflows: uint64(r.count / 1e7)})
			}
		}
	}
	return job
}

func intelRows(pmu string) []countRow {
	return []countRow{
		counterRow(pmu, "CYCLES", profile.RoleCycles, 1, 6e9), counterRow(pmu, "INSTRUCTIONS", profile.RoleInstructions, 1, 9e9),
		counterRow(pmu, "MISSES", profile.RoleMemoryBytes, 64, 1.25e8),
		counterRow(pmu, "LOADS", profile.RoleMemoryStalls, 1, 1.2e9), counterRow(pmu, "STORES", profile.RoleMemoryStalls, 1, 0.3e9),
		flopRow(pmu, "SCALAR_DOUBLE", profile.RoleFlops, 1, 64, 64, 2e9), flopRow(pmu, "256B_DOUBLE", profile.RoleFlops, 4, 256, 64, 2.5e9),
		flopRow(pmu, "128B_SINGLE", profile.RoleFlops, 4, 128, 32, 1e9), flopRow(pmu, "256B_SINGLE", profile.RoleFlops, 8, 256, 32, 0),
	}
}

var intelMetrics = map[string]float64{
	"ipc": 1.5, "gflops": 8, "vector_share": 14. / 16, "double_share": 12. / 16, "vector_bits": 256,
	"memory_bound_share": 0.25, "bytes_per_second": 4e9, "arithmetic_intensity": 2,
}

// wantMetrics requires those that are not listed to be null.
func wantMetrics(t *testing.T, what string, m *report.Metrics, want map[string]float64) {
	t.Helper()
	var got map[string]*float64
	text, err := json.Marshal(m)
	if err != nil || json.Unmarshal(text, &got) != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(got, func(_ string, value *float64) bool { return value == nil })
	if !maps.EqualFunc(got, want, func(a *float64, b float64) bool { return near(*a, b) }) {
		t.Errorf("%s: %s, want %v", what, text, want)
	}
}

func wantCounterNotes(t *testing.T, r *Report, kinds ...string) {
	t.Helper()
	if !slices.EqualFunc(r.Notes, kinds, func(n report.Note, kind string) bool { return n.Kind == kind }) {
		t.Errorf("%+v, want %v", r.Notes, kinds)
	}
}

func TestMetricsOfEachVendor(t *testing.T) {
	basic := intelRows("cpu")[:2:2]
	zen := slices.Concat(basic, []countRow{
		flopRow("cpu", "all", profile.RoleFlops, 1, 0, 0, 8e9),
		counterRow("cpu", "near", profile.RoleMemoryBytes, 64, 2.5e8), counterRow("cpu", "far", profile.RoleMemoryBytes, 64, 0),
	})
	refused, integer := intelRows("cpu"), intelRows("cpu")
	refused[6].Problem = "refused"
	for i := 5; i < len(integer); i++ {
		integer[i].count = 0
	}
	for name, c := range map[string]struct {
		rows []countRow
		want map[string]float64
	}{
		"Intel":   {intelRows("cpu"), intelMetrics},
		"generic": {basic, map[string]float64{"ipc": 1.5}},
		"Zen 3":   {zen, map[string]float64{"ipc": 1.5, "gflops": 4, "bytes_per_second": 8e9, "arithmetic_intensity": 0.5}},
		"Zen 5": {slices.Concat(zen, []countRow{
			counterRow("cpu", "backend", profile.RoleBackendStalls, 1./8, 24e9),
			counterRow("cpu", "load", profile.RoleLoadWaits, 1, 3e9), counterRow("cpu", "any", profile.RoleWaits, 1, 4e9),
			flopRow("cpu", "scalar", profile.RoleFlopKinds, 1, 64, 64, 2e9), flopRow("cpu", "packed", profile.RoleFlopKinds, 1, profile.PackedBits, 32, 6e9),
		}), map[string]float64{
			"ipc": 1.5, "gflops": 4, "bytes_per_second": 8e9, "arithmetic_intensity": 0.5,
			"memory_bound_share": 0.5 * 0.75, "vector_share": 0.75, "double_share": 0.25,
		}},
		"Neoverse V1": {append(basic, counterRow("cpu", "STALL", profile.RoleMemoryStalls, 1, 3e9),
			counterRow("cpu", "FIXED", profile.RoleFlops, 1, 1e9), counterRow("cpu", "SCALE", profile.RoleFlops, 2, 4e9),
		), map[string]float64{"ipc": 1.5, "gflops": 4.5, "memory_bound_share": 0.5}},
		"one width refused": {refused, map[string]float64{"ipc": 1.5, "memory_bound_share": 0.25, "bytes_per_second": 4e9}},
		"integers": {integer, map[string]float64{
			"ipc": 1.5, "memory_bound_share": 0.25, "bytes_per_second": 4e9, "gflops": 0, "arithmetic_intensity": 0,
		}},
	} {
		r := analyzed(t, Options{}, countedJob(c.rows, c.rows))
		wantMetrics(t, name+", function", r.Hotspots[0].Metrics, c.want)
		wantMetrics(t, name+", rank", r.Ranks[1].Metrics, c.want)
		wantMetrics(t, name+", thread", r.Ranks[1].Threads[0].Metrics, c.want)
		wantCounterNotes(t, r)
		for i, row := range c.rows {
			got, present := r.Hotspots[0].Counters[row.Name]
			if event := r.Counting.Sets[0].Events[i]; present != (row.Problem == "") || event.Unavailable != row.Problem ||
				present && (got != uint64(2*row.count) || *event.RunningShare != 0.5) {
				t.Errorf("%s: %+v is %d", name, event, got)
			}
		}
		if len(r.Counting.Sets) != 1 || r.Hotspots[1].Counters != nil {
			t.Errorf("%s: %+v, %+v", name, r.Counting, r.Hotspots[1])
		}
	}
}

// The small cores have a quarter of the time, and count no FLOPs.
func TestMetricsOfAHybrid(t *testing.T) {
	r := analyzed(t, Options{}, countedJob(append(intelRows("cpu_core"),
		counterRow("cpu_atom", "CYCLES", profile.RoleCycles, 1, 1e9), counterRow("cpu_atom", "INSTRUCTIONS", profile.RoleInstructions, 1, 5e9))))
	want := maps.Clone(intelMetrics)
	want["ipc"], want["gflops"], want["bytes_per_second"] = 14./7, 16/1.5, 8e9/1.5
	wantMetrics(t, "function", r.Hotspots[0].Metrics, want)
	wantMetrics(t, "rank", r.Ranks[0].Metrics, want)
	wantCounterNotes(t, r, "mixed-counters")
}

func TestUncountedTimeDoesNotLowerRates(t *testing.T) {
	job := countedJob(intelRows("cpu"), nil, intelRows("cpu")[:2])
	p := job.Ranks[0]
	p.Threads = append(p.Threads, profile.Thread{TID: 2, Usage: p.Threads[0].Usage})
	p.Samples = append(p.Samples, profile.Sample{Thread: 1, Stack: 2, Function: profile.None, Count: 200, CPU: 2 * time.Second})
	r := analyzed(t, Options{}, job)
	wantMetrics(t, "solve", r.Hotspots[0].Metrics, intelMetrics)
	wantCounterNotes(t, r, "partial-counters", "mixed-counters")
	if r.Ranks[1].Counters != nil || r.Ranks[0].Threads[1].Counters != nil || *r.Counting.CountedShare != 0.5 || r.Counting.Sets[1].Name != nil {
		t.Errorf("%+v", r.Counting)
	}
	only, _ := ParseRanks("1")
	r = analyzed(t, Options{Ranks: only}, job)
	wantCounterNotes(t, r)
	if r.Hotspots[0].Counters != nil {
		t.Errorf("%+v", r.Hotspots[0])
	}
}

func TestCountsThatWouldMislead(t *testing.T) {
	// A collector that came late has seen little of the thread.
	job := countedJob(intelRows("cpu"))
	job.Ranks[0].Threads[0].Usage.CPU, job.Ranks[0].Samples[0].CPU = 9*time.Second, 9*time.Second
	if r := analyzed(t, Options{}, job); r.Ranks[0].Counters != nil || r.Hotspots[0].Counters != nil {
		t.Errorf("%+v", r.Ranks[0])
	}

	job = countedJob(intelRows("cpu"))
	job.Ranks[0].Regions = []profile.Region{{}, {Name: "a"}}
	if r := analyzed(t, Options{}, job); r.Ranks[0].Counters == nil {
		t.Error("the whole run has counts, whatever its regions")
	}
	job.Ranks[0].Regions = append(job.Ranks[0].Regions, profile.Region{Paused: true})
	job.Ranks[0].Node.Counting.Counters[0].Requested = true
	for _, region := range []string{"", view.NoRegion} {
		r := analyzed(t, Options{Region: region}, job)
		if r.Ranks[0].Counters != nil || r.Hotspots[0].Counters != nil || r.Notes[len(r.Notes)-1].Kind != "counters-left-out" {
			t.Errorf("%q: %+v", region, r.Notes)
		}
	}

	job = countedJob(intelRows("cpu"))
	job.Ranks[0].Counts.Code = job.Ranks[0].Counts.Code[:1]
	if r := analyzed(t, Options{}, job); r.Hotspots[0].Counters != nil {
		t.Errorf("no overflow is not 0 cycles: %+v", r.Hotspots[0])
	}

	job = countedJob(intelRows("cpu"))
	job.Ranks[0].Counts.Lost = 1000
	wantCounterNotes(t, analyzed(t, Options{}, job), "lost-overflows")
}

func TestMetricsNeedEnoughOverflows(t *testing.T) {
	for _, c := range []struct {
		cycles, flops float64
		want          map[string]float64
	}{
		{19e7, 50e7, nil},
		{20e7, 50e7, map[string]float64{"gflops": 0.25, "double_share": 1}},
		{20e7, 9e7, nil},
		{20e7, 0, map[string]float64{"gflops": 0}},
		{200e7, 2e7, map[string]float64{"gflops": 0.01}},
	} {
		r := analyzed(t, Options{}, countedJob([]countRow{
			counterRow("cpu", "CYCLES", profile.RoleCycles, 1, c.cycles), flopRow("cpu", "FP64", profile.RoleFlops, 1, 0, 64, c.flops),
		}))
		wantMetrics(t, "solve", r.Hotspots[0].Metrics, c.want)
	}
}
