package analyze

import (
	"reflect"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// sampledJob has main > solve > solve, with operator[] inlined into the last.
func sampledJob() *profile.Job {
	job := jobOf(8, 8)
	at := func(frames ...profile.Frame) profile.Location {
		return profile.Location{Module: profile.None, Frames: frames}
	}
	node := job.Ranks[0].Node
	node.Locations = []profile.Location{
		at(profile.Frame{Function: "main", File: "a.cc", Line: 30}),
		at(profile.Frame{Function: "solve", File: "a.cc", Line: 12}),
		at(profile.Frame{Function: "std::vector::operator[]", File: "/usr/include/c++/12/vector", Line: 9},
			profile.Frame{Function: "solve", File: "a.cc", Line: 10}),
	}
	node.Stacks = profile.Stacks{{Caller: profile.None}, {Caller: 0, Location: 1}, {Caller: 1, Location: 2}}
	sample := func(stack, function int, seconds time.Duration) profile.Sample {
		return profile.Sample{Stack: stack, Function: function, Count: uint64(100 * seconds), CPU: seconds * time.Second}
	}
	job.Ranks[0].Samples = profile.Samples{sample(1, profile.None, 1), sample(2, profile.None, 5), sample(0, 0, 2)}
	job.Ranks[1].Samples = profile.Samples{sample(0, profile.None, 1), sample(2, profile.None, 2)}
	for i, computing := range []time.Duration{6, 3} {
		job.Ranks[i].SampleRate, job.Ranks[i].Computing = 100, computing*time.Second
	}
	return job
}

func TestHotspots(t *testing.T) {
	r := analyzed(t, Options{}, sampledJob())
	want := report.Hotspot{
		Function: "solve", SelfSeconds: 8, TotalSeconds: 8, Samples: 800,
		OverRanks: &report.Range{Min: 2, Median: 4, Mean: 4, Max: 6, MinRank: 1, MaxRank: 0},
		Lines:     []report.Line{{File: "a.cc", Line: 10, Seconds: 7}, {File: "a.cc", Line: 12, Seconds: 1}}, Callers: []report.Share{{Function: "main", Seconds: 8}},
	}
	if len(r.Hotspots) != 2 || !reflect.DeepEqual(r.Hotspots[0], want) {
		t.Fatalf("%+v", r.Hotspots)
	}
	if main := r.Hotspots[1]; main.SelfSeconds != 1 || main.TotalSeconds != 9 || r.Sampling.ComputeSeconds != 9 {
		t.Errorf("time in MPI must count nowhere: %+v, %+v", main, r.Sampling)
	}
	if *r.Ranks[0].OffCPUSeconds != 2 || *r.Ranks[1].OffCPUSeconds != 5 || *r.Sampling.OffCPUSeconds != 7 {
		t.Errorf("%+v", r.Sampling)
	}
}

func TestUnsampledTimeIsNotIdleTime(t *testing.T) {
	job := sampledJob()
	job.Ranks[1].Usage = &profile.Usage{User: 9 * time.Second}
	if r := analyzed(t, Options{}, job); r.Ranks[1].OffCPUSeconds != nil || len(r.Notes) != 1 || r.Notes[0].Kind != "unsampled-time" {
		t.Errorf("%+v", r.Notes)
	}
}

func TestDriverScriptIsNotTheDefaultJob(t *testing.T) {
	driver := jobOf(10)
	driver.Ranks[0].Phase, driver.Ranks[0].Wall = profile.Loaded, time.Hour
	if r := analyzed(t, Options{}, jobOf(1), driver); r.Job.Number != 1 {
		t.Errorf("%+v", r.Job)
	}
}

func TestStacksWhoseCallersWereNotKeptHaveANote(t *testing.T) {
	job := sampledJob()
	job.Ranks[0].Node.Stacks[2].Caller = profile.Folded
	if r := analyzed(t, Options{}, job); r.Sampling.TruncatedSamples != 700 || len(r.Notes) != 1 || r.Notes[0].Kind != "truncated-stacks" {
		t.Errorf("%+v, %+v", r.Sampling, r.Notes)
	}
}
