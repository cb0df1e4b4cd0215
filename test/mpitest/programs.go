package mpitest

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// BuildAwkward builds testdata/common/awkward. It binds at once, since lazy binding takes stack.
func (s *Sandbox) BuildAwkward(compiler []string, name string, flags ...string) {
	var sources []string
	for _, file := range []string{"stacks.c", "handlers.c", "signals.c", "process.c", "waits.c"} {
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
	s.Must("gprof-mpi", "run", "-o", "result", "./app").WantOutput("2.17\n")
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

// Plan is one run of testdata/common/planted.c.
type Plan struct {
	Pattern      string
	Ranks, Steps int
	// Every is the number of steps from one extra to the next. 0 means 1.
	Every       int
	Base, Extra time.Duration
	Culprits    []int
	// Turns has the ranks take the extra by turns.
	Turns bool
	// Mode is "sleep", "busy" or, by default, "scaled".
	Mode string
}

// Command returns the program's command line.
func (p Plan) Command() []string {
	mask := 0
	for _, rank := range p.Culprits {
		mask |= 1 << rank
	}
	who := strconv.Itoa(mask)
	if p.Turns {
		who = "turns"
	}
	return strings.Fields(fmt.Sprintln("./app", p.Pattern, p.Steps, p.Base.Microseconds(), p.Extra.Microseconds(), who,
		cmp.Or(p.Mode, "scaled"), max(p.Every, 1)))
}

// WaitingCaused returns the waiting that a lone culprit causes: every other rank loses all of its extra time.
// The decoy keeps to itself, and loses none.
func (s *Sandbox) WaitingCaused(p Plan) float64 {
	if p.Pattern == "decoy" {
		p.Ranks--
	}
	return float64(p.Ranks-1) * s.Measured(p.Culprits[0], "extra")
}

// CUDAFolder returns where scripts/setup has put NVIDIA's headers and CUPTI.
func CUDAFolder(t *testing.T, release int) string {
	root := Repository(".cache/cuda", fmt.Sprint(release))
	if _, err := os.Stat(root + "/done"); err != nil {
		t.Skipf("NVIDIA's headers of CUDA %d are missing; `make test` installs them on x86-64 if there is micromamba", release)
	}
	return root + "/targets/x86_64-linux"
}

// SimulateGPU returns a sandbox with a driver and a CUPTI that are built with those headers.
func SimulateGPU(t *testing.T, release int) *Sandbox {
	include := CUDAFolder(t, release) + "/include"
	s := New(t, OpenMPI())
	library := func(name, source string, more ...string) {
		s.Compile([]string{"gcc"}, name, "cuda/"+source, append([]string{"-isystem", include, "-shared", "-fPIC", "-Wl,-soname," + filepath.Base(name)}, more...)...)
	}
	s.Must("mkdir", "-p", "toolkit/extras/CUPTI/lib64")
	library("libcuda.so.1", "simulated_driver.c")
	library(fmt.Sprint("toolkit/extras/CUPTI/lib64/libcupti.so.", release), "simulated_cupti.c", "./libcuda.so.1")
	s.Env = append(s.Env, "CUDA_HOME="+s.Path("toolkit"), "LD_LIBRARY_PATH="+s.Dir)
	s.CUDAFlags = []string{"-isystem", include, "./libcuda.so.1"}
	return s
}

// BuildSAXPY builds testdata/cuda/saxpy.cu for the simulated GPU, as ./app.
func (s *Sandbox) BuildSAXPY() {
	s.Compile(append(slices.Clone(s.MPI.CXX), "-x", "c++"), "app", "cuda/saxpy.cu", append([]string{"-x", "none", "-rdynamic"}, s.CUDAFlags...)...)
}
