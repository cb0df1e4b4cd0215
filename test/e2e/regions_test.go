package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// barriers returns the number of barriers on each of 2 ranks.
func barriers(list []report.Function) uint64 {
	if i := slices.IndexFunc(list, func(f report.Function) bool { return f.Name == "MPI_Barrier" }); i >= 0 {
		return list[i].Calls / 2
	}
	return 0
}

// wantBarriers requires these regions, and the report's own barriers under "".
func (s sandbox) wantBarriers(r *analyze.Report, want map[string]uint64) {
	s.Helper()
	got := map[string]uint64{"": barriers(r.MPI.Functions)}
	for _, region := range r.Regions {
		got[region.Name] = barriers(region.Functions)
	}
	if !maps.Equal(got, want) {
		s.Errorf("barriers by region: %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s sandbox) profileWith(mode string, command ...string) *analyze.Report {
	s.Helper()
	s.Must("rm", "-rf", "result")
	s.Must(slices.Insert(s.run(2, command...), 2, "--pcontrol", mode)...)
	return s.report("result")
}

func TestNamedRegions(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		const hostile = "=b\033[2J"
		r := s.profile(2, s.Build("regions.c"), "named")
		want := map[string]uint64{"": 31, "ipm_noregion": 1, "outer": 6, "inner": 12, "a": 0, hostile: 16}
		s.wantBarriers(r, want)
		s.wantNotes(r)
		if inner := r.Regions[0]; inner.Name != "inner" || inner.Entries != 6 || inner.Ranks != 2 || inner.Hotspots[0].Function != "solve" {
			s.Errorf("%+v", inner)
		}

		r, want[""] = s.report("result", "--region", "outer"), 6
		s.wantBarriers(r, want)
		s.wantNear("the time in outer", *r.Job.WallSeconds, 0.1, 0.04)
		if r.Job.Region != "outer" || r.Ranks[0].Threads[0].MPICalls != 6+6 || r.Sampling.ComputeSeconds > 0.05 {
			s.Errorf("%+v, %+v, %+v", r.Job, r.Ranks[0].Threads, r.Sampling)
		}
		if text := s.Must("gprof-mpi", "report", "result").Out.String(); strings.Contains(text, "\033") || !strings.Contains(text, "In outer") {
			s.Error(text)
		}
		if job := s.Try("gprof-mpi", "report", "result", "--region", "Outer"); job.Code() != 1 || strings.Contains(job.Err.String(), "\033") {
			s.Error(job)
		} else {
			s.wantText(job.Err.String(), `no region "Outer"; choose one of`, `"outer"`)
		}
	})
}

func TestPauseAndResume(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(2, s.Build("regions.c"), "standard")
		s.wantBarriers(r, map[string]uint64{"": 1 + 4 + 16, "paused": 2 + 8})
		s.wantNotes(r, "paused")
		if *r.Job.WallSeconds > 0.1 || r.Regions[0].WallSeconds < 0.3 || r.Regions[0].Entries != 4 || r.Sampling.ComputeSeconds > 0.1 {
			s.Errorf("%v s, %+v, %+v", *r.Job.WallSeconds, r.Regions, r.Sampling)
		}
		if r := s.report("result", "--region", "paused"); r.Hotspots[0].Function != "solve" {
			s.Errorf("%+v", r.Hotspots)
		}
		result, err := profile.Load(s.Path("result"))
		if err != nil || slices.ContainsFunc(result.Jobs[0].Ranks[0].Regions, func(r profile.Region) bool { return r.Name != "" }) {
			s.Errorf("a stale name is stored: %v, %+v", err, result.Jobs[0].Ranks[0].Regions)
		}
	})
}

func TestChoiceOfDialect(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	app := s.Build("regions.c")
	s.wantBarriers(s.profileWith("off", app, "standard"), map[string]uint64{"": 31})
	s.wantBarriers(s.profileWith("ipm", app, "standard"), map[string]uint64{"": 31, "ipm_noregion": 3, "stale secret": 28, "xxxxxx": 16})
	s.wantBarriers(s.profileWith("standard", app, "named"), map[string]uint64{"": 23, "paused": 8})

	r := s.profileWith("auto", app, "many")
	if s.wantNotes(r, "folded-regions"); barriers(r.MPI.Functions) != 1000 || len(r.Regions) != 238+1 {
		t.Errorf("%d barriers in %d regions", barriers(r.MPI.Functions), len(r.Regions))
	}
	if job := s.Try("gprof-mpi", "run", "--pcontrol", "IPM2", "--", app); job.Code() != 2 {
		t.Error(job)
	} else {
		s.wantText(job.Err.String(), `--pcontrol is "IPM2"; choose one of auto, ipm, standard, off`)
	}
}

func TestRegionsFromFortran(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		r := s.profile(2, s.Build("regions.F90", "-fallow-argument-mismatch", "-w"))
		s.wantBarriers(r, map[string]uint64{"": 3, "ipm_noregion": 1, "ended": 2, "padded": 1})
	})
}
