package analyze

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// The stacks of jobWithMPIIn.
const (
	inMain = iota
	inWork
	inBarrier
	inProgress      // main > MPI_Barrier > progress
	inWtime         // main > MPI_Wtime
	inWtimesBarrier // main > MPI_Wtime > MPI_Barrier: the library calls itself
	inThread        // a thread of the library
)

// jobWithMPIIn has a rank 1 that works for 2 s, and a rank 0 with 3 s of samples in a stack.
func jobWithMPIIn(kind profile.ModuleMPI, phase profile.Phase, stack int) *profile.Job {
	job := jobOf(10, 10)
	node := job.Ranks[0].Node
	node.Modules = []profile.Module{{Path: "/app"}, {Path: "/mpi.so", MPI: kind}}
	at := func(module int, function, wrapped string) profile.Location {
		return profile.Location{Module: module, Frames: []profile.Frame{{Function: function}}, MPIFunction: wrapped}
	}
	barrier := "MPI_Barrier"
	if kind == profile.MPIStripped {
		barrier = ""
	}
	node.Locations = []profile.Location{
		at(0, "main", ""), at(0, "work", ""), at(1, "MPI_Barrier", barrier), at(1, "progress", ""), at(1, "MPI_Wtime", ""),
	}
	node.Stacks = profile.Stacks{
		inMain: {Caller: profile.None}, inWork: {Caller: inMain, Location: 1}, inBarrier: {Caller: inMain, Location: 2},
		inProgress: {Caller: inBarrier, Location: 3}, inWtime: {Caller: inMain, Location: 4},
		inWtimesBarrier: {Caller: inWtime, Location: 2}, inThread: {Caller: profile.None, Location: 3},
	}
	job.Ranks[0].Samples = profile.Samples{{Stack: stack, Function: profile.None, Count: 300, CPU: 3 * time.Second}}
	job.Ranks[1].Samples = profile.Samples{{Stack: inWork, Function: profile.None, Count: 200, CPU: 2 * time.Second}}
	for _, p := range job.Ranks {
		p.SampleRate, p.Phase, p.Exited = 100, phase, true
	}
	return job
}

func TestEvidenceOfUnseenCalls(t *testing.T) {
	for name, c := range map[string]struct {
		job  *profile.Job
		want report.UnseenCause
	}{
		"a call by address":            {jobWithMPIIn(profile.MPILibrary, profile.Finalized, inProgress), report.Bypassed},
		"dlmopen":                      {jobWithMPIIn(profile.MPILibrary, profile.Loaded, inProgress), report.Bypassed},
		"static":                       {jobWithMPIIn(profile.MPILinkedIn, profile.Loaded, inProgress), report.LinkedIn},
		"static, no sample in a call":  {jobWithMPIIn(profile.MPILinkedIn, profile.Loaded, inWtime), report.LinkedIn},
		"stripped":                     {jobWithMPIIn(profile.MPIStripped, profile.Loaded, inProgress), report.LinkedIn},
		"stripped, beside a seen MPI":  {jobWithMPIIn(profile.MPIStripped, profile.Finalized, inProgress), ""},
		"a function that is unwrapped": {jobWithMPIIn(profile.MPILibrary, profile.Finalized, inWtime), ""},
		"the library's own call":       {jobWithMPIIn(profile.MPILibrary, profile.Finalized, inWtimesBarrier), ""},
		"the library's thread":         {jobWithMPIIn(profile.MPILibrary, profile.Finalized, inThread), ""},
		"a constructor":                {jobWithMPIIn(profile.MPILibrary, profile.Loaded, inThread), ""},
	} {
		var got report.UnseenCause
		if u := analyzed(t, Options{}, c.job).Unseen; u != nil {
			got = u.Cause
		}
		if got != c.want {
			t.Errorf("%s: the cause is %q, want %q", name, got, c.want)
		}
	}
}

func TestUnseenCallsWithholdFigures(t *testing.T) {
	job := jobWithMPIIn(profile.MPILibrary, profile.Finalized, inProgress)
	job.Ranks[1].Regions = []profile.Region{{}, {Name: "solve", Entries: 1, Wall: 10 * time.Second}}
	r := analyzed(t, Options{}, job)
	want := "MPI calls were not seen on rank 0: 300 samples fell in MPI_Barrier outside any seen call, so mpi.so is probably loaded with " +
		"dlmopen or called by address; link against it, or load it with dlopen and use dlsym. " +
		"The hottest function is work, with 100% of the CPU time outside MPI."
	if r.Conclusion != want {
		t.Errorf("got %q", r.Conclusion)
	}
	text := jsonout.JSON(r)
	for _, field := range []string{"mpi_percent", "efficiency", "spread", "culprits", "waiting", "place", "timeline", "off_cpu_seconds"} {
		if key := `"` + field + `":`; strings.Count(text, key) != strings.Count(text, key+"null") {
			t.Errorf("%s is not null in %s", field, text)
		}
	}
	if regions := jsonout.JSON(r.Regions); !strings.Contains(regions, `"compute_seconds":null,"mpi_seconds":null`) {
		t.Error(regions)
	}
	if !r.MPI.Incomplete || r.MPI.Functions[0].Calls != 2 || len(r.OtherJobs) > 0 {
		t.Errorf("%+v, %+v", r.MPI, r.OtherJobs)
	}
}

func TestSecondMPILibrary(t *testing.T) {
	job := jobOf(2, 8)
	job.Ranks[1].Lost.Calls = 7
	r := analyzed(t, Options{}, job)
	if !strings.HasPrefix(r.Conclusion, "MPI calls were not seen on rank 1: 7 calls went to a second MPI library") || r.Efficiency != nil {
		t.Errorf("%q, %+v", r.Conclusion, r.Efficiency)
	}
}

func TestStrippedMPIIsNotTheHottestFunction(t *testing.T) {
	r := analyzed(t, Options{}, jobWithMPIIn(profile.MPIStripped, profile.Loaded, inProgress))
	if strings.Contains(r.Conclusion, "hottest") || !r.Hotspots[0].MaybeMPI || r.Hotspots[1].MaybeMPI {
		t.Errorf("%q, %+v", r.Conclusion, r.Hotspots)
	}
}

func TestPositionsWithUnseenCalls(t *testing.T) {
	job := jobWithMPIIn(profile.MPILinkedIn, profile.Loaded, inProgress)
	job.Ranks[0].Threads[0].Sighting = &profile.Sighting{Stack: inProgress}
	for _, p := range job.Ranks {
		p.Ended, p.Exited = false, false
	}
	r := analyzed(t, Options{}, job)
	i := slices.IndexFunc(r.Positions, func(p report.Position) bool { return p.Ranks[0] == 0 })
	if got := r.Positions[i].Doing(); got != "in no seen call, in MPI_Barrier, called by main" {
		t.Error(got)
	}
}
