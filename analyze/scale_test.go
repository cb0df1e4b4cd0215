package analyze

import (
	"math"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

func generated(t *testing.T, o synthetic.Options) string {
	dir := t.TempDir()
	if err := synthetic.Write(dir, o); err != nil {
		t.Fatal(err)
	}
	return dir
}

func readResult(t *testing.T, dir string, packed bool) *profile.Profile {
	read := profile.Load
	if packed {
		read = func(dir string) (*profile.Profile, error) { return profile.Open(dir, nil) }
	}
	p, err := read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func reportOn(t *testing.T, dir string, packed bool, o Options) *Report {
	o.FiguresOnly = true // the detail would lead back to the profile
	return analyzed(t, o, readResult(t, dir, packed).Jobs...)
}

// Without a collective, only the halos tie the hosts' clocks together.
func TestAGridWithSkewedClocksAndAnAllToAll(t *testing.T) {
	const ranks, slow = 400, 321
	r := reportOn(t, generated(t, synthetic.Options{
		Ranks: ranks, PerNode: 40, Slow: []int{slow}, PointToPoint: true, AllToAll: true, Offset: 5 * time.Second, Drift: 1e-4,
	}), true, Options{})
	want := (ranks - 1) * synthetic.Steps * synthetic.Extra.Seconds()
	if c := r.Culprits; len(c) != 1 || c[0].Rank != slow || c[0].Host != "n00008" || c[0].Function == nil ||
		*c[0].Function != synthetic.SlowFunction || math.Abs(c[0].WaitingCausedSeconds/want-1) > 0.05 {
		t.Errorf("%+v, want %v s", c, want)
	}
	if r.Waiting.ClockErrorSeconds > 0.001 || r.Hotspots[0].Function != synthetic.HotFunction {
		t.Errorf("%+v, %+v", r.Waiting, r.Hotspots[0])
	}
	if !hasNote(r, "folded-peers") || len(r.MPI.Traffic) > 1<<16 {
		t.Errorf("%d pairs of ranks, and %+v", len(r.MPI.Traffic), r.Notes)
	}
	var messages uint64
	for _, f := range r.MPI.Functions {
		if f.Name == "MPI_Isend" && *f.BytesSent == f.Calls*synthetic.AllToAllBytes {
			messages = f.Calls
		}
	}
	if messages != ranks*(ranks-1) {
		t.Errorf("the all-to-all has %d messages", messages)
	}
}

func TestReportsDependOnNeitherPackingNorCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	dir := generated(t, synthetic.Options{Ranks: 2*view.MinBatch + 14, PerNode: 64, Slow: []int{7}, Offset: time.Second})
	runtime.GOMAXPROCS(1)
	plain := reportOn(t, dir, false, Options{})
	runtime.GOMAXPROCS(5)
	if !reflect.DeepEqual(reportOn(t, dir, true, Options{}), plain) {
		t.Error("the reports differ")
	}
	for _, dir := range []string{"v1", "v1-traces", "v1-kernels"} {
		for _, o := range []Options{{}, {Region: view.NoRegion}, {Ranks: RankSet{{1, 1}}}} {
			if dir == "v1" && o.Region != "" {
				continue
			}
			dir := "../profile/testdata/" + dir
			if got, want := reportOn(t, dir, true, o), reportOn(t, dir, false, o); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %+v:\n%+v, want\n%+v", dir, o, got, want)
			}
		}
	}
}
