//go:build linux

package pmu

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

var devices = fstest.MapFS{
	"cpu/format/event": {Data: []byte("config:0-7,32-35\n")}, "cpu/format/umask": {Data: []byte("config:8-15\n")},
	"cpu/format/edge": {Data: []byte("config:18\n")}, "cpu/format/ldlat": {Data: []byte("config1:0-15\n")},
	"cpu/events/mem-loads": {Data: []byte("event=0x1cd,umask=0x1,edge,ldlat=3\n")},
	"cpu_core/cpus":        {Data: []byte("0-7\n")}, "cpu_atom/cpus": {Data: []byte("8-15\n")},
	"uncore_imc/cpumask": {Data: []byte("0\n")},
}

var (
	oneCore   = corePMUsAmong(map[string]int{"cpu": 4, "uncore_imc": 12, "software": 1}, devices)
	twoCores  = corePMUsAmong(map[string]int{"cpu_core": 4, "cpu_atom": 10}, devices)
	broadwell = modelOf(processor{vendor: "GenuineIntel", family: 6, model: 0x4f})
	alderLake = modelOf(processor{vendor: "GenuineIntel", family: 6, model: 0x97})
)

// fakePMU is a PMU that accepts groups of one size, runs those of another, and counts all but some events.
func fakePMU(accepts, runs int, dead ...string) trial {
	return func(events []event, _ corePMU) (reading, error) {
		if len(events) > accepts {
			return reading{}, unix.EINVAL
		}
		r := reading{enabled: time.Millisecond, values: make([]uint64, len(events))}
		for i, e := range events {
			if len(events) <= runs {
				r.running = r.enabled
				if !slices.ContainsFunc(dead, func(part string) bool { return strings.Contains(e.Name, part) }) {
					r.values[i] = probeFlops
				}
			}
		}
		return r, nil
	}
}

func unavailable(p *Plan) (names []string) {
	for _, c := range p.Describe().Counters {
		if c.Problem != "" {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestGroupsAreSplitUntilTheyRun(t *testing.T) {
	for runs, want := range map[int][]int{5: {5, 3, 3}, 4: {3, 2, 3, 3}, 2: {2, 1, 2, 2, 1, 2, 1}} {
		p := planFor(broadwell, oneCore, fakePMU(runs+1, runs))
		var sizes []int
		for _, b := range p.batches {
			sizes = append(sizes, len(b.counters))
		}
		if !slices.Equal(sizes, want) || unavailable(p) != nil {
			t.Errorf("%d counters: groups of %v, want %v; unavailable: %v", runs, sizes, want, unavailable(p))
		}
	}
}

func TestWhatDoesNotCountIsUnavailable(t *testing.T) {
	// Scalar arithmetic proves the packed events, which a trial leaves at 0.
	if got := unavailable(planFor(broadwell, oneCore, fakePMU(8, 8, "PACKED", "SINGLE"))); got != nil {
		t.Error(got)
	}
	p := planFor(broadwell, oneCore, fakePMU(8, 8, "FP_ARITH", "STALLS.SB"))
	if got := unavailable(p); len(got) != 7 || got[0] != "RESOURCE_STALLS.SB" || len(p.batches) != 1 {
		t.Errorf("%v in %v", got, p.batches)
	}
	// What a trial leaves at 0, a job may yet prove.
	job := Thread{plan: p, batches: []openBatch{{batch: p.batches[0], last: reading{1, 1, []uint64{1, 1, 1, 1, 1}}}}}
	job.scaled()
	if len(unavailable(p)) != 6 {
		t.Error(unavailable(p))
	}
	for why, try := range map[string]trial{"do not count": fakePMU(8, 8, ""), "never got a counter": fakePMU(8, 0), "refuses": fakePMU(0, 0)} {
		if p := planFor(broadwell, oneCore, try); !p.Empty() || !strings.Contains(p.Describe().Problem, why) {
			t.Errorf("want %q: %+v", why, p.Describe())
		}
	}
}

func TestPMUWithoutInterrupt(t *testing.T) {
	p := planFor(broadwell, oneCore, func(events []event, on corePMU) (reading, error) {
		if !events[0].TotalsOnly {
			return reading{}, unix.EOPNOTSUPP
		}
		return fakePMU(8, 8)(events, on)
	})
	if c := p.Describe().Counters[0]; !c.TotalsOnly || c.Problem != "" {
		t.Errorf("%+v", c)
	}
}

// A thread runs for 10 s: 8 on large cores, where each group has half the time, and 2 on small ones. Everything counts once a nanosecond.
func TestHybridCountsEachMomentOnce(t *testing.T) {
	p := planFor(alderLake, twoCores, fakePMU(8, 8))
	thread := Thread{plan: p}
	for _, b := range p.batches {
		c, running := p.counters[b.counters[0]], 2*time.Second
		if want := map[string]uint32{"cpu_core": 4, "cpu_atom": 10}[c.PMU]; c.kind != want {
			t.Errorf("%s on %s has type %d", c.Name, c.PMU, c.kind)
		}
		if c.PMU == "cpu_core" && b.pinned {
			running = 8 * time.Second
		} else if c.PMU == "cpu_core" {
			running = 4 * time.Second
		}
		values := slices.Repeat([]uint64{uint64(running)}, len(b.counters))
		thread.batches = append(thread.batches, openBatch{batch: b, last: reading{10 * time.Second, running, values}})
	}
	sums := map[string]uint64{}
	for _, total := range thread.scaled() {
		sums[p.counters[total.Counter].Name] += total.Count
	}
	for name, want := range map[string]uint64{
		"CPU_CLK_UNHALTED.THREAD": 10e9, "INST_RETIRED.ANY": 10e9, "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE": 8e9, "MEM_BOUND_STALLS.LOAD": 2e9,
	} {
		if sums[name] != want {
			t.Errorf("%s is %d, want %d", name, sums[name], want)
		}
	}
}

func TestNames(t *testing.T) {
	type code struct {
		kind   uint32
		config [3]uint64
	}
	for _, c := range []struct {
		name  string
		cores []corePMU
		want  []code
	}{
		{"r01c7", oneCore, []code{{4, [3]uint64{0x1c7}}}},
		{"page-faults", twoCores, []code{{1, [3]uint64{2}}}},
		{"ref-cycles", oneCore, []code{{0, [3]uint64{9}}}},
		{"L1-dcache-load-misses", oneCore, []code{{3, [3]uint64{0x10000}}}},
		{"dTLB-stores", oneCore, []code{{3, [3]uint64{0x103}}}},
		{"mem-loads", oneCore, []code{{4, [3]uint64{0x1_0004_01cd, 3}}}},
		{"cpu/mem-loads/", oneCore, []code{{4, [3]uint64{0x1_0004_01cd, 3}}}},
		{"branch-misses", twoCores, []code{{0, [3]uint64{10<<32 | 5}}, {0, [3]uint64{4<<32 | 5}}}},
		{"cpu_atom/r0734/", twoCores, []code{{10, [3]uint64{0x734}}}},
		{"fp_fixed_ops_spec", oneCore, nil},
	} {
		events, err := resolve(c.name, c.cores)
		var got []code
		for _, e := range events {
			got = append(got, code{e.kind, e.config})
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s is %x, want %x; %v", c.name, got, c.want, err)
		}
	}
	for name, want := range map[string]string{
		"page-fault": "did you mean page-faults?", "rxyz": "such as r01c7", "cs": "the report has it", "cpu/../": "no event", "gpu/cycles/": "no event",
	} {
		if _, err := resolve(name, oneCore); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
}

func TestAStarStandsForAFamilyOfEvents(t *testing.T) {
	// Four widths in two precisions.
	if names := splitNames("fp_arith_inst_retired.*,FP_ARITH_INST_RETIRED.SCALAR_DOUBLE"); len(names) != 8 {
		t.Error(names)
	}
	if CheckEvents("FP_ARITH_INST_RETIRED.*") != nil || CheckEvents("NOTHING.*") == nil {
		t.Error("only a family that exists is accepted")
	}
}

func TestPAPINames(t *testing.T) {
	zen3 := modelOf(processor{vendor: "AuthenticAMD", family: 0x19, model: 1})
	for _, c := range []struct {
		model       model
		list        string
		added       int
		works, lack string
	}{
		{broadwell, "PAPI_TOT_CYC,papi_dp_ops", 0, "CPU_CLK_UNHALTED.THREAD FP_ARITH_INST_RETIRED.SCALAR_DOUBLE " +
			"FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", ""},
		{zen3, "PAPI_FP_OPS,PAPI_DP_OPS,papi_br_msp,PAPI_L2_TCM", 3, "fp_ret_sse_avx_ops.all PAPI_BR_MSP", "PAPI_DP_OPS PAPI_L2_TCM"},
	} {
		base := planFor(c.model, oneCore, fakePMU(8, 8))
		p, err := base.with(c.list, oneCore, fakePMU(8, 8))
		var works, lacks []string
		for _, counter := range p.Describe().Counters {
			if counter.Requested && counter.Problem == "" {
				works = append(works, counter.Name)
			} else if counter.Requested {
				lacks = append(lacks, counter.Name)
			}
		}
		if err != nil || len(p.counters) != len(base.counters)+c.added ||
			!slices.Equal(works, strings.Fields(c.works)) || !slices.Equal(lacks, strings.Fields(c.lack)) {
			t.Errorf("%s: %v; counted %v, unavailable %v", c.list, err, works, lacks)
		}
	}
}

func TestRequestsGoOnAfterAMistake(t *testing.T) {
	base := planFor(broadwell, oneCore, fakePMU(8, 8))
	p, err := base.with("nonsense, inst_retired.any,CPU_CYCLES,r0c4,r0c4,", oneCore, fakePMU(8, 8))
	var requested []string
	for _, c := range p.Describe().Counters {
		if c.Requested {
			requested = append(requested, c.Name)
		}
	}
	if err == nil || !slices.Equal(requested, []string{"INST_RETIRED.ANY", "nonsense", "CPU_CYCLES", "r0c4"}) ||
		!slices.Equal(unavailable(p), []string{"nonsense", "CPU_CYCLES"}) {
		t.Errorf("%v; requested %v, unavailable %v", err, requested, unavailable(p))
	}
	if slices.ContainsFunc(base.Describe().Counters, func(c profile.Counter) bool { return c.Requested }) {
		t.Error("one job's requests have reached the next")
	}
}

func FuzzNames(f *testing.F) {
	f.Add("r01c7,cpu/mem-loads/,page-fault")
	base := planFor(alderLake, twoCores, fakePMU(8, 8))
	f.Fuzz(func(t *testing.T, list string) {
		if p, _ := base.with(list, twoCores, fakePMU(8, 8)); len(p.counters) > len(base.counters)+2*maxRequestedEvents+1 {
			t.Errorf("%d counters", len(p.counters))
		}
	})
}

func FuzzSysfsEvent(f *testing.F) {
	f.Add("event=0x1cd", "config:0-7,32-35")
	f.Add("event", "config2:0-63")
	f.Fuzz(func(_ *testing.T, terms, format string) {
		corePMU{files: fstest.MapFS{"format/event": {Data: []byte(format)}}}.encode(terms)
	})
}
