package e2e

import (
	"strconv"
	"strings"
	"testing"
)

func TestCUPTIAtOurCap(t *testing.T) {
	s := simulateGPU(t, 12)
	job := s.Must(s.run(1, s.Build("cuda/mishaps.c", s.flags...), "flood")...)
	seen, err := strconv.ParseUint(strings.TrimSpace(job.Out.String()), 10, 64)
	if err != nil {
		t.Fatal(job)
	}
	r := s.report("result")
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
	s.wantText(noteOf(r, "gpu-stopped"), "paused", "too low")
	s.wantText(r.Conclusion, "at least", "not all were traced")
}

func TestRecordsThatCUPTIMayLose(t *testing.T) {
	s := simulateGPU(t, 12)
	app := s.Build("cuda/mishaps.c", s.flags...)

	r := s.with("", 1, app, "contexts")
	s.wantWork(r.GPU, "destroyed 1", "released 1", "reset 1", "device_reset 1")
	s.wantNotes(r)

	r = s.with("SIMULATED_DROPS=5", 1, app, "contexts")
	s.wantNotes(r, "gpu-dropped")
	if r.GPU.DroppedRecords != 5 || !r.GPU.Incomplete {
		t.Errorf("%+v", r.GPU)
	}

	r = s.with("", 1, app, "timestamps")
	s.wantNotes(r, "gpu-untimed")
	if k := kernelOf(r.GPU, "step"); k.Calls != 5 || k.UntimedCalls != 3 || r.GPU.Devices[0].BusySeconds == nil {
		t.Fatalf("%+v", r.GPU)
	}
	s.wantNear("the kernels' time", r.GPU.KernelSeconds, 200e-6, 1e-9)
	s.wantNear("the busy time", *r.GPU.Devices[0].BusySeconds, 200e-6, 1e-9)
}
