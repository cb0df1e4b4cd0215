package mpitest

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// compiled holds each program by the command that made it.
var compiled sync.Map

// Compile builds a file of testdata into the sandbox, and returns "./" + name. A suite runs each such command once.
func (s *Sandbox) Compile(compiler []string, name, source string, flags ...string) string {
	s.Helper()
	args := slices.Concat(compiler[1:], []string{"-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-o", name, Repository("testdata", source)}, flags)
	cmd := exec.Command(compiler[0], args...)
	program, found := compiled.Load(cmd.String())
	if !found {
		cmd.Dir = s.Dir
		if out, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		program = s.Read(name)
		compiled.Store(cmd.String(), program)
	}
	s.Write(name, program.(string))
	return "./" + name
}

// Build builds an MPI program of testdata as ./app.
func (s *Sandbox) Build(source string, flags ...string) string {
	s.Helper()
	compiler := map[string][]string{".c": s.MPI.CC, ".cc": s.MPI.CXX, ".F90": s.MPI.FC}[filepath.Ext(source)]
	return s.Compile(compiler, "app", source, slices.Concat(flags, s.MPI.Libs)...)
}

// BuildLibrary builds a file of testdata as a shared library that needs no MPI.
func (s *Sandbox) BuildLibrary(name, source string, flags ...string) string {
	s.Helper()
	return s.Compile([]string{"gcc", "-shared", "-fPIC"}, name, source, flags...)
}

// BuildPlain builds a file of testdata as a program that does not link MPI.
func (s *Sandbox) BuildPlain(name, source string, flags ...string) string {
	s.Helper()
	return s.Compile([]string{"gcc"}, name, source, flags...)
}

// BuildAwkward builds testdata/common/awkward. It binds at once, since lazy binding takes stack.
func (s *Sandbox) BuildAwkward(compiler []string, name string, flags ...string) {
	var sources []string
	for _, file := range []string{"stacks.c", "handlers.c", "signals.c", "process.c"} {
		sources = append(sources, Repository("testdata/common/awkward", file))
	}
	s.Compile(compiler, name, "common/awkward/main.c", slices.Concat(sources, []string{"-Wl,-z,now", "-lm", "-lrt", "-ldl"}, flags)...)
}

// Course hands out the stand-in for a course's program, without DWARF, and a script without a #! line.
func Course(t *testing.T, m MPI) *Sandbox {
	s := New(t, m)
	s.Build("common/course.cc", "-g0")
	s.Write("run.sh", "module() { :; }\nmodule load mpi\ntaskset -c 0,1 "+human.Command(m.Launch("8", "./app")...)+" $1\n")
	return s
}

// CourseKey works out what course.cc does with an ID.
func CourseKey(id int) string {
	return fmt.Sprintf(`{"ID": %d, "Task0": %q, "Task1": %d, "Task2": %d}`+"\n",
		id, []string{"MPI_Barrier", "MPI_Allreduce", "MPI_Allgather"}[id%3], id%8, 1+id/8%2)
}

// Limited returns a command that runs after `ulimit` with the given options.
func Limited(options string, command ...string) []string {
	return append([]string{"/bin/sh", "-c", "ulimit " + options + ` && exec "$@"`, "sh"}, command...)
}

// Serial returns a Parallel sandbox with testdata/common/serial.c as ./app.
func Serial(t *testing.T) *Sandbox {
	s := Parallel(t, MPICH())
	s.BuildPlain("app", "common/serial.c")
	return s
}

// SerialSeconds is the CPU time that serial.c plants in each function.
var SerialSeconds = map[string]float64{"heavy": 0.45, "light": 0.15}

// AsDeveloper runs a command in the checkout as the tests' own user, whose Go cache is warm.
func AsDeveloper(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = Repository(), append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// OldGlibc returns the folder of glibc 2.17.
func OldGlibc(t *testing.T) string {
	root := Repository(".cache/glibc", runtime.GOARCH)
	if _, err := os.Stat(root); err != nil {
		t.Skip("it needs glibc 2.17, which `make test` installs if there is micromamba")
	}
	return root
}

// WantProfileOnOldGlibc profiles stub_threads.c on a copy of that glibc. It returns the compiler, and the flags
// by which a program runs on the copy.
func (s *Sandbox) WantProfileOnOldGlibc() (cc, link []string) {
	s.Must("mkdir", "glibc")
	for _, name := range []string{"ld-2.17.so", "libc.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libm.so.6"} {
		s.Write("glibc/"+name, s.Read(filepath.Join(OldGlibc(s.T), "lib64", name)))
	}
	cc = []string{"env", "GOARCH=" + runtime.GOARCH, Repository("scripts/old-glibc-cc"), "-fno-lto"}
	link = []string{"-Wl,--dynamic-linker=" + s.Path("glibc/ld-2.17.so"), "-Wl,--disable-new-dtags,-rpath," + s.Path("glibc")}
	s.Compile(cc, "libstub.so", "common/stub_mpi.c", "-shared", "-fPIC")
	s.Compile(cc, "app", "common/stub_threads.c", slices.Concat(link, []string{s.Path("libstub.so"), "-ldl"})...)
	if out := s.Output("run", "-o", "result", "./app"); out != "2.17\n" {
		s.Errorf("the program ran on glibc %q", out)
	}
	s.WantStubThreads(s.Report("result"))
	return cc, link
}

// WantStubThreads requires what testdata/common/stub_threads.c plants.
func (s *Sandbox) WantStubThreads(r *report.Report) {
	s.Helper()
	s.WantJob(r, report.Completed, 1)
	s.WantFunctions("the job", r.MPI.Functions, "MPI_Send 7 null null")
	var calls []uint64
	for _, thread := range r.Ranks[0].Threads {
		calls = append(calls, thread.MPICalls)
	}
	slices.Sort(calls)
	if !slices.Equal(calls, []uint64{3, 4}) || len(r.Hotspots) == 0 || r.Hotspots[0].Function != "work" {
		s.Fatalf("the threads made %v calls, and the hotspots are %+v", calls, r.Hotspots)
	}
	s.WantNear("the time in work", r.Hotspots[0].TotalSeconds, 0.4, 0.1)
}

// OffsetOfBarrier is the argument by which unseen.c gets round the profiler.
func (s *Sandbox) OffsetOfBarrier() string {
	s.Helper()
	library, err := elf.Open(s.MPI.Library)
	s.Check(err)
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Barrier" })
	if i < 0 {
		s.Fatalf("%s has no PMPI_Barrier (%v)", s.MPI.Library, err)
	}
	return fmt.Sprint(symbols[i].Value)
}

// WantIgnoredSignalsKept requires that `run` passes on which signals are ignored and blocked.
func (s *Sandbox) WantIgnoredSignalsKept() {
	s.Helper()
	const ignoring = "trap '' HUP INT QUIT USR1 PIPE TERM URG; %s grep -E '^Sig(Ign|Blk)' /proc/self/status"
	plain, profiled := s.Must("sh", "-c", fmt.Sprintf(ignoring, "")), s.Must("sh", "-c", fmt.Sprintf(ignoring, "gprof-mpi run --"))
	masksOf := func(job *Job) (masks [2]uint64) {
		if _, err := fmt.Sscanf(job.Out.String(), "SigBlk: %x\nSigIgn: %x", &masks[0], &masks[1]); err != nil {
			s.Fatal(err, job)
		}
		// Signals 32 and 33 are glibc's own, and we sample by one of them. make starts commands with both ignored.
		masks[1] &^= 0b11 << 31
		return masks
	}
	if masksOf(plain) != masksOf(profiled) {
		s.Errorf("without:\n%s\nwith:\n%s", plain, profiled)
	}
}

// MeltInput is an example that comes with LAMMPS.
const MeltInput = "/usr/share/lammps/examples/melt/in.melt"

// PrepareHPCC makes Debian's example input fit two ranks.
func (s *Sandbox) PrepareHPCC() {
	input := s.Read("/usr/share/doc/hpcc/examples/_hpccinf.txt")
	s.Write("hpccinf.txt", strings.Replace(input, "2            Ps", "1            Ps", 1))
}
