package timing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// wantLateIn requires that rank 1 is late in a function, for about so many seconds.
func wantLateIn(s *mpitest.Sandbox, r *report.Report, function string, seconds float64) report.Culprit {
	s.Helper()
	s.WantCulprits(r, 1)
	c := r.Culprits[0]
	if c.Function == nil || *c.Function != function {
		s.Fatalf("want %s: %s", function, r.Conclusion)
	}
	s.WantNear("its time there", *c.FunctionSeconds, seconds, 0.04+seconds/8)
	s.WantBetween("its share of the extra computing", *c.FunctionShare*c.Extra.Seconds()/c.Extra.ComputingSeconds, 0.75, 1.001)
	return c
}

func TestFindingsInTheUsersOwnTerms(t *testing.T) {
	const source = "timing/own_code.cc"
	s := mpitest.Alone(t, mpitest.OpenMPI())
	app := s.Build(source, append(s.InstallLibrary("opt/lib"), "-DOMPI_SKIP_MPICXX")...)
	at := func(mark string) string { return fmt.Sprint("own_code.cc:", s.LineOf(source, mark)) }

	s.Subtest("lambdas", func(s *mpitest.Sandbox) {
		r := s.Profile(2, app, "lambdas")
		wantLateIn(s, r, "advect::lambda at "+at("advect"), 1.2)
		s.WantSelf(r, map[string]float64{"advect::lambda at " + at("advect"): 1.4, "advect::lambda at " + at("diffuse"): 0.4})
	})
	s.Subtest("line", func(s *mpitest.Sandbox) {
		s.WantText(s.Profile(2, app, "update").Conclusion, "the hottest line is "+at("update"))
	})
	s.Subtest("spread", func(s *mpitest.Sandbox) {
		r := s.Profile(2, app, "spread")
		if c := wantLateIn(s, r, "spread", 1.2); len(c.Parts) != 3 {
			s.Errorf("%+v", c.Parts)
		}
		s.WantText(r.Conclusion, "no one function within it covers most: part<")
	})
	s.Subtest("library", func(s *mpitest.Sandbox) {
		r := s.Profile(2, app, "library")
		wantLateIn(s, r, "assemble", 1.2)
		s.WantText(r.Conclusion, "in MPI_Allreduce in check_convergence ("+at("check_convergence")+"), through library_sum.",
			"mostly through library_work; the hottest line is "+at("assemble"))
		s.WantNear("assemble with the library", s.Hotspot(r, "assemble").Own.Seconds, 1.4, 0.18)
		waited := map[string]float64{}
		for _, p := range r.MPI.CallPaths {
			waited[strings.Join(p.Path, " ")] += *p.WaitingSeconds
		}
		// The ranks leave one sum together, and come straight to the next.
		first, second := waited["main check_convergence library_sum"], waited["main log_energy library_sum"]
		s.WantBetween("the waiting in check_convergence", first, max(0.5, 2*second), r.Waiting.Seconds+1e-9)

		p, err := profile.ParseData([]byte(s.Output("report", "result", "--format", "pprof")))
		s.Check(err)
		column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == "mpi_calls" })
		calls := map[string]int64{}
		for _, sample := range p.Sample {
			var names []string
			for _, l := range sample.Location {
				names = append(names, l.Line[0].Function.Name)
			}
			calls[strings.Join(names, " ")] += sample.Value[column]
		}
		if got := calls["MPI_Allreduce library_sum check_convergence main"]; got != 20 {
			s.Errorf("pprof has %d calls on that stack", got)
		}

		s.WantText(s.Output("report", "result", "--tree"), "assemble ("+at("assemble")+")", "library_work", "MPI_Allreduce")
		s.WantText(s.Output("report", "result", "--source", "assemble"), fmt.Sprint(s.LineOf(source, "assemble")), "library_work(seconds);", "100%")
		s.Try("gprof-mpi", "report", "result", "--source", "asemble").Want(1, "did you mean assemble?")
		s.Try("gprof-mpi", "report", "result", "--source", "MPI_Allreduce").Want(1, "--tree")
		s.Try("gprof-mpi", "report", "result", "--tree", "--format", "json").Want(2, "leave out --format")
	})
}

// hotspotEndingIn allows for Pythons before 3.11, whose names lack the class.
func hotspotEndingIn(s *mpitest.Sandbox, r *report.Report, name string) report.Hotspot {
	i := slices.IndexFunc(r.Hotspots, func(h report.Hotspot) bool { return strings.HasSuffix(h.Function, name) })
	if i < 0 {
		s.Fatalf("there is no hotspot %s", name)
	}
	return r.Hotspots[i]
}

func TestPythonsFunctionsAndLines(t *testing.T) {
	const source = "timing/frames.py"
	mpitest.EachPython(t, func(t *testing.T, python string) {
		s := mpitest.Alone(t, mpitest.MPICH())
		r := s.Profile(2, python, s.Script(source))
		for name, mark := range map[string]string{"générateur": "generator", "relax": "method", "in_thread": "", "compare": ""} {
			h := hotspotEndingIn(s, r, name)
			s.WantNear(name, h.TotalSeconds, 0.6, 0.12)
			if mark != "" && h.Lines[0].Line != s.LineOf(source, mark) {
				s.Errorf("%s is at %+v", name, h.Lines)
			}
		}
		if c := wantLateIn(s, r, "assemble", 0.9); *c.Line != s.LineOf(source, "assemble") || *c.WaitedIn[0].Caller != "residual" || *c.WaitedIn[0].Line != s.LineOf(source, "residual") {
			s.Error(r.Conclusion)
		}
		merged := false
		for line := range strings.Lines(s.Output("report", "result", "--format", "folded")) {
			_, inSort, _ := strings.Cut(line, "<module> at frames.py;sort;")
			_, inQsort, _ := strings.Cut(inSort, "qsort")
			merged = merged || strings.Contains(inQsort, ";compare")
		}
		if !merged {
			s.Error("no stack leads from sort through qsort to compare")
		}
	})
}

func TestNumPysTimeIsAtItsPythonLine(t *testing.T) {
	const source = "timing/with_numpy.py"
	s := mpitest.Alone(t, mpitest.OpenMPI())
	// At the default rate, order gets only a few samples, and they can fall in with the loop.
	r := s.ProfileWith("GPROF_MPI_SAMPLE_RATE=250", 1, "/usr/bin/python3", s.Script(source))
	spent, err := strconv.ParseFloat(strings.TrimSpace(s.Read("sweep.seconds")), 64)
	s.Check(err)
	own := s.Hotspot(r, "sweep").Own
	s.WantNear("sweep's line", own.Lines[0].Seconds, spent, 0.15*spent)
	s.WantText(r.Conclusion, fmt.Sprintf("sweep (with_numpy.py:%d), through numpy", s.LineOf(source, "sweep")))
	s.WantText(s.Output("report", "result", "--format", "folded"), ";order;sort")
	for _, p := range r.MPI.CallPaths {
		if want := fmt.Sprintf("residual (with_numpy.py:%d), through mpi4py", s.LineOf(source, "residual")); slices.Contains(p.Path, "residual") && p.Place() != want {
			s.Errorf("%s is in %s", p.Name, p.Place())
		}
	}
}

func TestAnUnknownPythonGetsNativeFramesAndANote(t *testing.T) {
	python := mpitest.CondaPython(t, "3.8")
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(1, python, s.Script("timing/frames.py"))
	s.WantText(mpitest.Note(r, "unknown-python"), "only native frames")
	s.WantBetween("the interpreter's time", s.Hotspot(r, "_PyEval_EvalFrameDefault").TotalSeconds, 1.2, 2.5)
}
