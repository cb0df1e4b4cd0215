package web

import (
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// limits bounds the rows of each part of a page, and so its size and the time to filter it.
type limits struct {
	samples, calls, commCalls, traffic, timeline int
	frames, threads, spans, regions              int
	communicators, memberRuns, kernels           int
	gpuRows, gpuKernels                          int
}

var fullSize = limits{
	samples: 240_000, calls: 60_000, commCalls: 40_000, traffic: 70_000, timeline: 70_000,
	frames: 20_000, threads: 50_000, spans: 140_000, regions: 1000,
	communicators: 2000, memberRuns: 100_000, kernels: 200,
	gpuRows: 60_000, gpuKernels: 1000,
}

// data is what the page's script reads. ui/types.d.ts describes it from that side.
type data struct {
	Version string `json:"version"`
	Served  bool   `json:"served"`
	Command string `json:"command"`
	// Report lacks the lists that the tables below replace.
	Report analyze.Report `json:"report"`

	Ranks    columns `json:"ranks"`
	Counters columns `json:"counters"`
	// Apart holds the ranks that are never pooled with others.
	Apart   []int32 `json:"apart"`
	Threads threads `json:"threads"`

	// Regions holds those that can be chosen, and Scopes sets of them.
	Regions []string `json:"regions"`
	Scopes  [][]int  `json:"scopes"`
	Spans   columns  `json:"spans"`

	BinSeconds float64 `json:"bin_seconds"`
	Timeline   *table  `json:"timeline"`

	Tree    tree   `json:"tree"`
	Lines   []line `json:"lines"`
	Samples *table `json:"samples"`

	Sites []breakdown.Site `json:"sites"`
	Calls *table           `json:"calls"`
	// Untimed names the functions whose time is in part an estimate.
	Untimed       []string       `json:"untimed"`
	Communicators []communicator `json:"communicators"`
	CommCalls     *table         `json:"comm_calls"`
	Traffic       *table         `json:"traffic"`

	// GPU is nil unless a rank was seen to use one.
	GPU *gpu `json:"gpu"`

	// LeftOut counts what found no room, by its name in the plural.
	LeftOut map[string]int `json:"left_out"`
}

// gatherer fills in a page's data.
type gatherer struct {
	*data
	limits
	pooling
	report *analyze.Report
	rows   *breakdown.Rows
	// regionNumbers indexes Regions. scopeNumbers indexes Scopes, for each scope of the rows, and by a key.
	regionNumbers map[string]int
	scopeNumbers  []int32
	scopeKeys     map[string]int32
}

func gather(r *analyze.Report, l limits) (*data, error) {
	g := &gatherer{limits: l, report: r, rows: r.Rows(), pooling: pooling{r.Job.Ranks, apartIn(r)}}
	if g.rows == nil {
		return nil, errNoRows
	}
	g.data = &data{
		Version: version.String(), Command: human.Command(r.Job.Command...), LeftOut: map[string]int{},
		Apart: append([]int32{}, slices.Sorted(maps.Keys(g.apart))...),
	}
	g.addSummary()
	g.addRanks()
	g.addThreads()
	g.addRegions()
	g.addTimeline()
	g.addSamples()
	g.addGPU()
	g.addCalls(g.addCommunicators())
	return g.data, nil
}

// apartIn returns the ranks that a reader will ask about: those that the report names.
func apartIn(r *analyze.Report) map[int32]bool {
	const mostCulprits = 16
	apart := map[int32]bool{}
	for _, c := range r.Culprits[:min(len(r.Culprits), mostCulprits)] {
		apart[int32(c.Rank)] = true
	}
	if s := r.Spread; s != nil {
		apart[int32(s.ComputeSeconds.MinRank)], apart[int32(s.ComputeSeconds.MaxRank)] = true, true
	}
	if r.Job.Abort != nil {
		apart[int32(r.Job.Abort.Rank)] = true
	}
	return apart
}

// addSummary starts from a copy of the whole report, so that whatever a report gains reaches the page.
func (g *gatherer) addSummary() {
	s := *g.report
	s.Ranks, s.Regions, s.Groups, s.GPU, s.MPI, s.Hotspots = nil, nil, nil, nil, report.MPI{}, []report.Hotspot{}
	for _, h := range g.report.Hotspots {
		switch {
		case h.Kernel == nil && (h.Counters == nil || h.Samples == 0):
		case len(s.Hotspots) < g.kernels:
			s.Hotspots = append(s.Hotspots, h)
		default:
			g.LeftOut["kernels"]++
		}
	}
	g.Report = s
}

func (g *gatherer) newTable(room, rankKeys int, keys []string, values ...string) *table {
	return &table{keys: keys, values: values, rankKeys: rankKeys, room: room, pooling: g.pooling}
}
