package exporters

import (
	"fmt"
	"io"
	"math"
	"strconv"

	pprof "github.com/google/pprof/profile"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// pprofBuilder adds each mapping, function and location to a profile once.
type pprofBuilder struct {
	*pprof.Profile
	mappings  map[profile.Module]*pprof.Mapping
	functions map[[2]string]*pprof.Function
	locations map[placeKey]*pprof.Location
	// merged holds the samples of a large job, by their locations' IDs.
	merged map[string]*pprof.Sample
	key    []byte // reused by merge
}

type placeKey struct {
	module  profile.Module
	address uint64
	name    string
}

// maxLabelledRanks is the most ranks whose stacks are kept apart. Each has hundreds, and pprof reads them all into memory.
const maxLabelledRanks = 512

func checkPprof(r *analyze.Report, _ Options) (string, error) { return pprofRemark(r), nil }

// pprofRemark returns what a reader should know about a report in this format, or "".
func pprofRemark(r *analyze.Report) string {
	if len(r.Ranks) <= maxLabelledRanks {
		return ""
	}
	return fmt.Sprintf("The stacks of all %s are added up, without labels. Choose up to %d with --rank to keep them apart.",
		human.Count(len(r.Ranks), "rank"), maxLabelledRanks)
}

func writePprof(w io.Writer, r *analyze.Report, _ Options) error {
	if r.Detail == nil {
		return analyze.ErrNoDetail
	}
	b := &pprofBuilder{
		Profile: &pprof.Profile{
			SampleType: []*pprof.ValueType{
				{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}, {Type: "off_cpu", Unit: "nanoseconds"},
				{Type: "mpi_time", Unit: "nanoseconds"}, {Type: "mpi_calls", Unit: "count"}, {Type: "mpi_bytes", Unit: "bytes"},
			},
			DefaultSampleType: "mpi_time",
			PeriodType:        &pprof.ValueType{Type: "cpu", Unit: "nanoseconds"},
			TimeNanos:         r.Job.StartedAt.UnixNano(),
			DurationNanos:     int64(r.Job.AsOf.Sub(r.Job.StartedAt)),
			Comments:          []string{human.Command(r.Job.Command...)},
		},
		mappings: map[profile.Module]*pprof.Mapping{}, functions: map[[2]string]*pprof.Function{},
		locations: map[placeKey]*pprof.Location{},
	}
	if r.Unseen != nil {
		b.Comments = append(b.Comments, human.Plain(r.Unseen.Message))
	}
	if r.Sampling != nil {
		b.DefaultSampleType = "cpu"
		b.Period = 1e9 / int64(r.Sampling.RateHz)
	}
	// pprof takes the first mapping for the program.
	if len(r.Job.Command) > 0 {
		b.mapping(profile.Module{Path: r.Job.Command[0]})
	}
	if remark := pprofRemark(r); remark != "" {
		b.Comments = append(b.Comments, remark)
		b.merged = map[string]*pprof.Sample{}
		for s := range r.NodeStacks() {
			b.merge(s)
		}
	} else {
		for s := range r.Stacks() {
			b.add(s)
		}
	}
	for _, s := range sections() {
		if s.pprof != nil {
			s.pprof(b, r)
		}
	}
	if err := b.CheckValid(); err != nil {
		return err
	}
	return b.Compact().Write(w)
}

// addSampleTypes adds types of which the samples so far have 0, and returns the index of the first.
func (b *pprofBuilder) addSampleTypes(types ...*pprof.ValueType) int {
	b.SampleType = append(b.SampleType, types...)
	for _, s := range b.Sample {
		s.Value = append(s.Value, make([]int64, len(types))...)
	}
	return len(b.SampleType) - len(types)
}

func valuesOf(s *analyze.Stack) [6]int64 {
	return [...]int64{int64(s.Samples), int64(s.CPU), int64(s.OffCPU), int64(s.MPI), int64(s.Calls), int64(s.Bytes)}
}

// merge adds a stack to the sample with the same places. A value stops at the most that pprof can hold.
func (b *pprofBuilder) merge(s *analyze.Stack) {
	sample := b.mergedSample(s)
	for i, value := range valuesOf(s) {
		sample.Value[i] += min(value, math.MaxInt64-sample.Value[i])
	}
}

// mergedSample returns the sample with the places of a stack, and adds it if it is new.
func (b *pprofBuilder) mergedSample(s *analyze.Stack) *pprof.Sample {
	b.key = b.key[:0]
	for _, place := range s.Places {
		b.key = strconv.AppendUint(append(b.key, ' '), b.location(place).ID, 36)
	}
	sample := b.merged[string(b.key)]
	if sample == nil {
		sample = b.newSample(s)
		b.merged[string(b.key)] = sample
	}
	return sample
}

// newSample adds a sample with the places of a stack, and values of 0.
func (b *pprofBuilder) newSample(s *analyze.Stack) *pprof.Sample {
	sample := &pprof.Sample{Value: make([]int64, len(b.SampleType))}
	for _, place := range s.Places {
		sample.Location = append(sample.Location, b.location(place))
	}
	b.Sample = append(b.Sample, sample)
	return sample
}

// add adds a stack as a sample of its own, with labels.
func (b *pprofBuilder) add(s *analyze.Stack) *pprof.Sample {
	sample := b.newSample(s)
	sample.Label = map[string][]string{"host": {human.Plain(s.Host)}}
	sample.NumLabel, sample.NumUnit = map[string][]int64{}, map[string][]string{}
	values := valuesOf(s)
	copy(sample.Value, values[:])
	// -tagfocus compares a number with numeric labels only, and a 0 survives only with a unit.
	for key, n := range map[string]int{"rank": s.Rank, "thread": s.Thread} {
		if n >= 0 {
			sample.NumLabel[key], sample.NumUnit[key] = []int64{int64(n)}, []string{"count"}
		}
	}
	return sample
}

// mapping claims to be symbolised, so that pprof does not look for the file.
func (b *pprofBuilder) mapping(m profile.Module) *pprof.Mapping {
	if b.mappings[m] == nil {
		b.mappings[m] = &pprof.Mapping{
			ID: uint64(len(b.Mapping) + 1), Limit: 1 << 47, File: human.Plain(m.Path), BuildID: m.BuildID,
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
		}
		b.Mapping = append(b.Mapping, b.mappings[m])
	}
	return b.mappings[m]
}

func (b *pprofBuilder) location(place analyze.Place) *pprof.Location {
	key := placeKey{place.Module, place.Address, place.Frames[0].Function}
	if l := b.locations[key]; l != nil {
		return l
	}
	l := &pprof.Location{ID: uint64(len(b.Location) + 1)}
	if place.Module.Path != "" {
		l.Mapping, l.Address = b.mapping(place.Module), place.Address
	}
	for _, f := range place.Frames {
		l.Line = append(l.Line, pprof.Line{Function: b.function(f), Line: int64(f.Line)})
	}
	b.locations[key] = l
	b.Location = append(b.Location, l)
	return l
}

// function has no SystemName, which would make pprof simplify the name again.
func (b *pprofBuilder) function(f profile.Frame) *pprof.Function {
	key := [2]string{f.Function, f.File}
	if b.functions[key] == nil {
		b.functions[key] = &pprof.Function{ID: uint64(len(b.Function) + 1), Name: human.Plain(f.Function), Filename: human.Plain(f.File)}
		b.Function = append(b.Function, b.functions[key])
	}
	return b.functions[key]
}
