package exact

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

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
func wantBarriers(s *mpitest.Sandbox, r *report.Report, want map[string]uint64) {
	s.Helper()
	got := map[string]uint64{"": barriers(r.MPI.Functions)}
	for _, region := range r.Regions {
		got[region.Name] = barriers(region.Functions)
	}
	if !maps.Equal(got, want) {
		s.Errorf("barriers by region: %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func profileDialect(s *mpitest.Sandbox, mode string, command ...string) *report.Report {
	s.Helper()
	s.Must("rm", "-rf", "result")
	s.Must(slices.Insert(s.Profiling(2, command...), 2, "--pcontrol", mode)...)
	return s.Report("result")
}

func TestNamedRegions(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		const hostile = "=b\033[2J"
		r := s.Profile(2, s.Build("common/regions.c"), "named")
		want := map[string]uint64{"": 31, "ipm_noregion": 1, "outer": 6, "inner": 12, "a": 0, hostile: 16}
		wantBarriers(s, r, want)
		s.WantNotes(r)
		if inner := r.Regions[0]; inner.Name != "inner" || inner.Entries != 6 || inner.Ranks != 2 || inner.Hotspots[0].Function != "solve" {
			s.Errorf("%+v", inner)
		}

		r = s.Report("result", "--region", "outer")
		want[""] = 6
		wantBarriers(s, r, want)
		s.WantBetween("the time in outer", *r.Job.WallSeconds, 0.1, max(s.Measured(0, "stretch"), s.Measured(1, "stretch"))+0.001)
		if r.Job.Region != "outer" || r.Ranks[0].Threads[0].MPICalls != 6+6 || r.Sampling.ComputeSeconds > 0.05 {
			s.Errorf("%+v, %+v, %+v", r.Job, r.Ranks[0].Threads, r.Sampling)
		}
		if text := s.Output("report", "result"); strings.Contains(text, "\033") || !strings.Contains(text, "In outer") {
			s.Error(text)
		}
		job := s.Try("gprof-mpi", "report", "result", "--region", "Outer").Want(1, `no region "Outer"; choose one of`, `"outer"`)
		if strings.Contains(job.Err.String(), "\033") {
			s.Error(job)
		}
	})
}

func TestPauseAndResume(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		r := s.Profile(2, s.Build("common/regions.c"), "standard")
		wantBarriers(s, r, map[string]uint64{"": 1 + 4 + 16, "paused": 2 + 8})
		s.WantNotes(r, "paused")
		for _, rank := range r.Ranks {
			s.WantBetween("the time that is not paused", *rank.WallSeconds, 0, s.Measured(rank.Rank, "stretch")+0.1)
		}
		if r.Regions[0].WallSeconds < 0.3 || r.Regions[0].Entries != 4 || r.Sampling.ComputeSeconds > 0.1 {
			s.Errorf("%+v, %+v", r.Regions, r.Sampling)
		}
		if r := s.Report("result", "--region", "paused"); r.Hotspots[0].Function != "solve" {
			s.Errorf("%+v", r.Hotspots)
		}
		result, err := profile.Load(s.Path("result"))
		if err != nil || slices.ContainsFunc(result.Jobs[0].Ranks[0].Regions, func(r profile.Region) bool { return r.Name != "" }) {
			s.Errorf("a stale name is stored: %v, %+v", err, result.Jobs[0].Ranks[0].Regions)
		}
	})
}

func TestChoiceOfDialect(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	app := s.Build("common/regions.c")
	wantBarriers(s, profileDialect(s, "off", app, "standard"), map[string]uint64{"": 31})
	wantBarriers(s, profileDialect(s, "ipm", app, "standard"), map[string]uint64{"": 31, "ipm_noregion": 3, "stale secret": 28, "xxxxxx": 16})
	wantBarriers(s, profileDialect(s, "standard", app, "named"), map[string]uint64{"": 23, "paused": 8})

	r := profileDialect(s, "auto", app, "many")
	s.WantNotes(r, "folded-regions")
	if barriers(r.MPI.Functions) != 1000 || len(r.Regions) != 238+1 {
		t.Errorf("%d barriers in %d regions", barriers(r.MPI.Functions), len(r.Regions))
	}
	s.Try("gprof-mpi", "run", "--pcontrol", "IPM2", "--", app).Want(2, `--pcontrol is "IPM2"; choose one of auto, ipm, standard, off`)
}

func TestRegionsFromFortran(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		r := s.Profile(2, s.Build("exact/regions.F90", "-fallow-argument-mismatch", "-w"))
		wantBarriers(s, r, map[string]uint64{"": 3, "ipm_noregion": 1, "ended": 2, "padded": 1})
	})
}
