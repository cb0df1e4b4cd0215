package exact

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestCUPTIAtOurCap(t *testing.T) {
	s := mpitest.SimulateGPU(t, 12)
	job := s.Must(s.Profiling(1, s.Build("cuda/mishaps.c", s.CUDAFlags...), "flood")...)
	seen, err := strconv.ParseUint(strings.TrimSpace(job.Out.String()), 10, 64)
	if err != nil {
		t.Fatal(job)
	}
	r := s.Report("result")
	g := r.GPU
	// The pause may have begun just before or just after the last launch.
	if queued := kernelOf(g, "queued").Calls; queued < seen || queued > seen+1 || len(g.Kernels) != 2 || kernelOf(g, "afterwards").Calls != 7 {
		t.Errorf("want %d queued kernels, and 7 afterwards: %+v", seen, g.Kernels)
	}
	if peak := *r.Ranks[0].PeakMemoryBytes; peak > 100e6 {
		t.Errorf("the rank took %d bytes", peak)
	}
	if !g.Incomplete || !g.Devices[0].Estimated || r.Ranks[0].Timeline.GPUSeconds != nil {
		t.Errorf("the gap passes for a measurement: %+v", g)
	}
	s.WantText(mpitest.Note(r, "gpu-stopped"), "paused", "too low")
	s.WantText(r.Conclusion, "at least", "not all were traced")
}

func TestRecordsThatCUPTIMayLose(t *testing.T) {
	s := mpitest.SimulateGPU(t, 12)
	app := s.Build("cuda/mishaps.c", s.CUDAFlags...)

	r := s.ProfileWith("", 1, app, "contexts")
	wantWork(s, r.GPU, "destroyed 1", "released 1", "reset 1", "device_reset 1")
	s.WantNotes(r)

	r = s.ProfileWith("SIMULATED_DROPS=5", 1, app, "contexts")
	s.WantNotes(r, "gpu-dropped")
	if r.GPU.DroppedRecords != 5 || !r.GPU.Incomplete {
		t.Errorf("%+v", r.GPU)
	}

	r = s.ProfileWith("", 1, app, "timestamps")
	s.WantNotes(r, "gpu-untimed")
	if k := kernelOf(r.GPU, "step"); k.Calls != 5 || k.UntimedCalls != 3 || r.GPU.Devices[0].BusySeconds == nil {
		t.Fatalf("%+v", r.GPU)
	}
	s.WantNear("the kernels' time", r.GPU.KernelSeconds, 200e-6, 1e-9)
	s.WantNear("the busy time", *r.GPU.Devices[0].BusySeconds, 200e-6, 1e-9)
}
